import { hasCode, invalid, limits, smallestOfferBytes } from "@muster/protocol";
import { gather, sha256Of } from "./chunks.ts";
import type { IsExcluded } from "./exclusions.ts";
import type { Content, FileClient } from "./file-client.ts";
import type { FileInfo, FileSystem } from "./file-system.ts";
import { type Location, pathOf, under } from "./location.ts";
import {
  type Entry,
  encodeManifest,
  type FileEntry,
  packBytes,
  smallFileBytes,
  tooManyBytes,
  tooManyEntries,
} from "./manifest.ts";
import { mapConcurrently } from "./map-concurrently.ts";
import { UploadQueue } from "./upload-queue.ts";

/** Reports how many of the files' bytes are done, including those that did not have to be sent. */
export type OnProgress = (doneBytes: number, totalBytes: number) => void;

export interface Packed {
  readonly manifest: string;
  /** Every content that a receiver may need, the manifest among them. */
  readonly contents: string[];
  readonly files: number;
  readonly bytes: number;
  /** Sockets, devices and named pipes, which are left out. */
  readonly skipped: string[];
  /** With `holdBack`: the one of `contents` that has not been uploaded. */
  readonly heldBack?: Content | undefined;
}

export interface PackOptions {
  readonly onProgress?: OnProgress | undefined;
  readonly isExcluded?: IsExcluded | undefined;
  /**
   * Leave it to the caller to send a single large file. A folder's files are never held back: one that vanishes must be
   * left out of the manifest.
   */
  readonly holdBack?: boolean;
}

type Found = FileInfo & { readonly path: string };

/**
 * Uploads a file or a folder, and a manifest of it. A link at `root` is followed, and those inside are kept as links.
 */
export async function pack(
  source: FileSystem,
  root: string,
  fileClient: FileClient,
  { onProgress, isExcluded, holdBack }: PackOptions = {},
): Promise<Packed> {
  const found = await walk(source, root, isExcluded);
  const files = found.filter(({ type }) => type === "file");
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total > limits.fileBytes) throw tooManyBytes();
  const large = files.filter(({ size }) => size > smallFileBytes);
  const batches = batchesOf(files.filter(({ size }) => size <= smallFileBytes));
  if (large.length + batches.length >= limits.filesPerJob) {
    throw invalid(`there are too many files over 1 MiB: the limit is ${limits.filesPerJob} at once`);
  }

  const contents = new Set<string>();
  const entries = new Map<string, FileEntry>();
  const describe = ({ path, mode, uid, gid }: Found) => ({ path, mode, uid, gid });
  const describeFile = (file: Found) =>
    ({ ...describe(file), type: "file", ...(file.sparse ? { sparse: true } : {}) }) as const;
  let done = 0;
  let heldBack: Content | undefined;
  const uploads = new UploadQueue(fileClient);

  function contentOf(bytes: Buffer): Content {
    const sha256 = sha256Of(bytes);
    contents.add(sha256);
    return { sha256, size: bytes.length, read: () => [bytes] };
  }

  async function addPack(members: { entry: FileEntry; bytes: Buffer }[]): Promise<void> {
    const content = contentOf(Buffer.concat(members.map(({ bytes }) => bytes)));
    for (const { entry } of members) entry.pack = content.sha256;
    const after = done;
    await uploads.add({
      ...content,
      onProgress: (bytes) => onProgress?.(Math.max(0, after - content.size + bytes), total),
    });
  }

  for (const batch of batches) {
    await uploads.start();
    // Each file is read once, to its end, since its size may have changed or, as in /proc, may mean nothing.
    const read = await mapConcurrently(batch, (file) =>
      unlessGone(root, file, async (path) => ({ file, bytes: await gather(source.read(path), smallFileBytes) })),
    );
    let [open, offset]: [{ entry: FileEntry; bytes: Buffer }[], number] = [[], 0];
    for (const { file, bytes } of read.filter((item) => item !== undefined)) {
      if (bytes === undefined) {
        large.push({ ...file, size: await lengthOf(source.read(under(root, file.path))) });
        continue;
      }
      if (offset > packBytes) {
        await addPack(open);
        [open, offset] = [[], 0];
      }
      const entry: FileEntry = { ...describeFile(file), size: bytes.length, sha256: sha256Of(bytes), offset };
      entries.set(file.path, entry);
      open.push({ entry, bytes });
      offset += bytes.length;
      done += file.size;
    }
    await addPack(open);
  }

  if (large.length > 0) await uploads.finish();
  for (const file of large) {
    // Only as many bytes as the file had when it was found are sent, so that a log that is still growing can be copied.
    const { size } = file;
    await unlessGone(root, file, async (path) => {
      const sha256 = await source.hash(path, size);
      const before = done;
      const content: Content = {
        sha256,
        size,
        path: pathOf(path),
        read: () => source.read(path),
        onProgress: (bytes) => onProgress?.(before + bytes, total),
      };
      if (holdBack && file.path === "" && size >= smallestOfferBytes) heldBack = content;
      else await fileClient.upload(content);
      entries.set(file.path, { ...describeFile(file), size, sha256 });
      contents.add(sha256);
    });
    done += size;
  }

  const manifest = await mapConcurrently(found, async (item): Promise<Entry | undefined> => {
    if (item.type === "directory") return { ...describe(item), type: "directory" };
    if (item.type !== "symlink") return entries.get(item.path);
    return unlessGone(root, item, async (path) => ({
      ...describe(item),
      type: "symlink",
      target: await source.readLink(path),
    }));
  });
  const list = contentOf(encodeManifest(manifest.filter((entry) => entry !== undefined)));
  await uploads.finish(list);
  return {
    manifest: list.sha256,
    heldBack,
    contents: [...contents],
    files: entries.size,
    bytes: [...entries.values()].reduce((sum, { size }) => sum + size, 0),
    skipped: found.filter(({ type }) => type === "other").map(({ path }) => path),
  };
}

/**
 * In a folder that is in use, files come and go. A file that has gone is left out, as is one made after the listing.
 */
async function unlessGone<Result>(
  root: string,
  { path }: Found,
  read: (path: Location) => Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await read(under(root, path));
  } catch (error) {
    if (path === "" || !(error instanceof Error && hasCode(error.cause, "ENOENT"))) throw error;
  }
}

async function lengthOf(chunks: AsyncIterable<Buffer>): Promise<number> {
  let length = 0;
  for await (const chunk of chunks) {
    length += chunk.length;
    if (length > limits.fileBytes) throw tooManyBytes();
  }
  return length;
}

/** Walks breadth first and in the order of names, so that the same folder always gives the same contents. */
async function walk(source: FileSystem, root: string, isExcluded?: IsExcluded): Promise<Found[]> {
  const top = await source.stat(under(root, ""));
  if (top === undefined) throw invalid(`cannot read ${root}: no such file or directory`);
  if (top.type === "other") throw invalid(`cannot read ${root}: it is neither a regular file nor a folder`);

  let found: Found[] = [{ ...top, path: "" }];
  for (let level = found, count = 1; level.length > 0; found = found.concat(level)) {
    const folders = level.filter(({ type }) => type === "directory");
    const listed = await mapConcurrently(folders, async (folder) => {
      const { path } = folder;
      const names = (await unlessGone(root, folder, (full) => source.list(full))) ?? [];
      count += names.length;
      if (count > limits.treeEntries) throw tooManyEntries();
      return names.sort().map((name) => (path === "" ? name : `${path}/${name}`));
    });
    const seen = await mapConcurrently(listed.flat(), async (path) => ({
      path,
      info: await source.stat(under(root, path)),
    }));
    // An entry that has gone since the listing is left out.
    level = seen.flatMap(({ path, info }) =>
      info && !isExcluded?.(path, info.type === "directory") ? { ...info, path } : [],
    );
  }
  return found;
}

function batchesOf(files: readonly Found[]): Found[][] {
  const batches: Found[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const file of files) {
    if (bytes >= packBytes) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(file);
    // A file that claims to be empty still counts, so that a batch holds a bounded number of files.
    bytes += Math.max(file.size, 1024);
  }
  return batches;
}
