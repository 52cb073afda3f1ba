import type { FileHandle } from "node:fs/promises";
import type { Chunks, WriteOptions } from "./file-system.ts";

/**
 * Writes the chunks, and syncs after every `stepBytes` while more arrive. A single sync at the end of a large file
 * would stall whoever else syncs on that disk, such as Redis.
 */
export async function writeChunks(
  file: { writeFile(chunk: Buffer): Promise<void>; datasync(): Promise<void> },
  data: Chunks,
  stepBytes = 16 * 1024 * 1024,
): Promise<void> {
  let syncing = Promise.resolve();
  let unsynced = 0;
  for await (const chunk of data) {
    await file.writeFile(chunk);
    unsynced += chunk.length;
    if (unsynced < stepBytes) continue;
    // Linux reports a failed write to only one sync, so the result of every sync must be checked.
    await syncing;
    unsynced = 0;
    syncing = file.datasync();
    syncing.catch(() => {});
  }
  await syncing;
}

const zeroBlock = Buffer.alloc(4096);

/** Fills an empty file. With `sparse`, each block of zeros is skipped, and so becomes a hole. */
export async function writeContent(file: FileHandle, data: Chunks, { sparse }: Pick<WriteOptions, "sparse">) {
  let size = 0;
  async function writeFile(chunk: Buffer): Promise<void> {
    // The file is extended first. After a write past its end, XFS would preallocate the space of the next hole.
    if (sparse) await file.truncate(size + chunk.length);
    for (const [start, end] of sparse ? spansWithData(chunk, size) : [[0, chunk.length] as const]) {
      await writeAt(file, chunk.subarray(start, end), size + start);
    }
    size += chunk.length;
  }
  await writeChunks({ writeFile, datasync: () => file.datasync() }, data);
  // A write clears the capabilities that were copied from the old file. An empty file has no write, so this does it.
  if (size === 0) await file.truncate(0);
}

/** Returns the position after the chunk. */
export async function writeAt(file: FileHandle, chunk: Buffer, position: number): Promise<number> {
  for (let at = 0; at < chunk.length; ) at += (await file.write(chunk, at, null, position + at)).bytesWritten;
  return position + chunk.length;
}

/**
 * The parts of a chunk that lie between blocks of zeros. Blocks are aligned in the file, where the chunk is at
 * `position`.
 */
function spansWithData(chunk: Buffer, position: number): [start: number, end: number][] {
  const spans: [number, number][] = [];
  for (let start = 0, end = 0; start < chunk.length; start = end) {
    end = Math.min(chunk.length, start + zeroBlock.length - ((position + start) % zeroBlock.length));
    if (chunk.compare(zeroBlock, 0, end - start, start, end) === 0) continue;
    const last = spans.at(-1);
    if (last?.[1] === start) last[1] = end;
    else spans.push([start, end]);
  }
  return spans;
}
