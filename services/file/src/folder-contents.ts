import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, limits, MusterError } from "@muster/protocol";
import type { Contents } from "./contents.ts";

const abandonedAfterMs = 3_600_000;

/** Contents as files, `ab/abcdef...`. An upload is written in `incoming/` and renamed into place. */
export class FolderContents implements Contents {
  readonly #dir: string;
  readonly #incoming: string;

  private constructor(dir: string) {
    this.#dir = dir;
    this.#incoming = join(dir, "incoming");
  }

  static async open(dir: string): Promise<FolderContents> {
    const contents = new FolderContents(dir);
    await mkdir(contents.#incoming, { recursive: true, mode: 0o700 });
    await contents.dropAbandonedUploads();
    return contents;
  }

  async has(sha256: string): Promise<boolean> {
    try {
      return (await stat(this.#pathOf(sha256))).isFile();
    } catch (error) {
      if (hasCode(error, "ENOENT")) return false;
      throw error;
    }
  }

  async put(sha256: string, data: AsyncIterable<Buffer>): Promise<void> {
    const draft = join(this.#incoming, randomUUID());
    const path = this.#pathOf(sha256);
    try {
      await writeFile(draft, data, { mode: 0o600 });
      await sync(draft);
      if (await mkdir(dirname(path), { recursive: true })) await sync(this.#dir);
      await rename(draft, path);
      await sync(dirname(path));
    } catch (cause) {
      await rm(draft, { force: true });
      if (!hasCode(cause, "ENOSPC", "EDQUOT")) throw cause;
      throw new MusterError("RESOURCE_EXHAUSTED", "the file service's disk is full", { cause });
    }
  }

  async *read(sha256: string, offset: number): AsyncGenerator<Buffer> {
    try {
      yield* createReadStream(this.#pathOf(sha256), { start: offset, highWaterMark: limits.chunkBytes });
    } catch (cause) {
      throw hasCode(cause, "ENOENT") ? new MusterError("NOT_FOUND", `the content ${sha256} is gone`, { cause }) : cause;
    }
  }

  /** Removes what a killed process left. Only by age: another replica may be writing here now. */
  async dropAbandonedUploads(): Promise<void> {
    for (const name of await readdir(this.#incoming)) {
      const path = join(this.#incoming, name);
      const info = await stat(path).catch(() => undefined);
      if (info && Date.now() - info.mtimeMs > abandonedAfterMs) await rm(path, { force: true });
    }
  }

  #pathOf(sha256: string): string {
    return join(this.#dir, sha256.slice(0, 2), sha256);
  }
}

async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}
