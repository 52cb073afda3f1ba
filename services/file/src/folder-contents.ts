import { randomUUID } from "node:crypto";
import { createReadStream, type Stats } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unlessMissing } from "@muster/base";
import { hasCode, limits, MusterError } from "@muster/protocol";
import { writeChunks } from "@muster/transfer";
import type { ContentStore, Contents } from "./contents.ts";

const fragmentLifeMs = 3_600_000;

/** Contents as files: `contents/` for those of operators, `output/`, `deliveries/GRANT/MEMBER/` and `recordings/ID/`. */
export class FolderContents implements Contents {
  readonly shared: FolderStore;
  readonly output: FolderStore;
  readonly #deliveries: string;
  readonly #recordings: string;

  constructor(dir: string) {
    this.shared = new FolderStore(join(dir, "contents"));
    this.output = new FolderStore(join(dir, "output"));
    this.#deliveries = join(dir, "deliveries");
    this.#recordings = join(dir, "recordings");
  }

  delivery(grantId: string, memberId: string): FolderStore {
    return new FolderStore(join(this.#deliveries, grantId, memberId));
  }

  removeDeliveries(grantId: string): Promise<void> {
    return rm(join(this.#deliveries, grantId), { recursive: true, force: true });
  }

  recording(tunnelId: string): FolderStore {
    return new FolderStore(join(this.#recordings, tunnelId));
  }

  removeRecording(tunnelId: string): Promise<void> {
    return rm(join(this.#recordings, tunnelId), { recursive: true, force: true });
  }
}

/** A content is `ab/abcdef...`. It is written as `incoming/UPLOADER.SHA256.RANDOM`, and renamed into place. */
export class FolderStore implements ContentStore {
  readonly #dir: string;
  readonly #incoming: string;

  constructor(dir: string) {
    this.#dir = dir;
    this.#incoming = join(dir, "incoming");
  }

  pathOf(sha256: string): string {
    return join(this.#dir, sha256.slice(0, 2), sha256);
  }

  async sizeOf(sha256: string): Promise<number | undefined> {
    return (await stat(this.pathOf(sha256)).catch(unlessMissing))?.size;
  }

  remove(sha256: string): Promise<void> {
    return rm(this.pathOf(sha256), { force: true });
  }

  read(sha256: string, offset: number, length: number, pieceBytes?: number): AsyncIterable<Buffer> {
    return readRange(
      this.pathOf(sha256),
      offset,
      length,
      new MusterError("NOT_FOUND", `the content ${sha256} is not stored`),
      pieceBytes,
    );
  }

  async put(sha256: string, uploader: string, data: AsyncIterable<Buffer>): Promise<void> {
    const tempPath = join(this.#incoming, `${uploader}.${sha256}.${randomUUID()}`);
    const path = this.pathOf(sha256);
    try {
      await makeFolder(this.#incoming);
      const file = await open(tempPath, "wx", 0o600);
      await writeChunks(file, data)
        .then(() => file.sync())
        .finally(() => file.close());
      await makeFolder(dirname(path));
      await rename(tempPath, path);
      await sync(dirname(path));
    } catch (cause) {
      // Another upload of the same content finished first, and deleted this temporary file as a fragment.
      if (hasCode(cause, "ENOENT") && (await this.sizeOf(sha256)) !== undefined) return;
      if (!hasCode(cause, "ENOSPC", "EDQUOT")) throw cause;
      await rm(tempPath, { force: true });
      throw new MusterError("RESOURCE_EXHAUSTED", "the file service's disk is full", { cause });
    }
  }

  async fragments(uploader: string): Promise<Map<string, number>> {
    const found = await filesIn(this.#incoming, `${uploader}.`);
    return new Map(found.map(({ name, info }) => [name.split(".")[1] ?? "", info.size]));
  }

  /** A resumed upload copies its fragment, since the earlier upload may still be writing to the fragment. */
  async *readFragment(sha256: string, uploader: string, length: number): AsyncGenerator<Buffer> {
    const gone = new MusterError("UNAVAILABLE", "the part of the upload that had arrived is gone");
    const longest = (await filesIn(this.#incoming, `${uploader}.${sha256}.`)).at(-1);
    if (longest === undefined || longest.info.size < length) throw gone;
    yield* readRange(join(this.#incoming, longest.name), 0, length, gone);
  }

  async dropFragments(sha256: string, uploader: string): Promise<void> {
    for (const { name } of await filesIn(this.#incoming, `${uploader}.${sha256}.`))
      await rm(join(this.#incoming, name), { force: true });
  }

  /** Only by age: another replica may be writing here now. */
  async dropOldFragments(): Promise<void> {
    for (const { name, info } of await filesIn(this.#incoming, "")) {
      if (Date.now() - info.mtimeMs > fragmentLifeMs) await rm(join(this.#incoming, name), { force: true });
    }
  }
}

/** The files in a folder whose names begin with `prefix`, smallest first. */
async function filesIn(dir: string, prefix: string): Promise<{ name: string; info: Stats }[]> {
  const names = ((await readdir(dir).catch(unlessMissing)) ?? []).filter((name) => name.startsWith(prefix));
  const infos = await Promise.all(names.map((name) => stat(join(dir, name)).catch(unlessMissing)));
  return names
    .flatMap((name, i) => (infos[i]?.isFile() ? { name, info: infos[i] } : []))
    .sort((a, b) => a.info.size - b.info.size);
}

async function* readRange(
  path: string,
  start: number,
  length: number,
  whenMissing: Error,
  pieceBytes = limits.chunkBytes,
): AsyncGenerator<Buffer> {
  try {
    // Without an end, each read of a small content would take a whole piece's memory.
    const end = Math.min((await stat(path)).size, length ? start + length : Number.POSITIVE_INFINITY);
    if (start < end) yield* createReadStream(path, { start, end: end - 1, highWaterMark: pieceBytes });
  } catch (error) {
    throw hasCode(error, "ENOENT") ? whenMissing : error;
  }
}

/** Makes a folder and those above it, durably. */
async function makeFolder(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let made = path; first !== undefined && made.length >= first.length; made = dirname(made))
    await sync(dirname(made));
}

async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}
