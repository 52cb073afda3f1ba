import { constants, type Stats } from "node:fs";
import { type FileHandle, unlink } from "node:fs/promises";
import { hasCode } from "@muster/protocol";
import type { Chunks, WriteOptions } from "./file-system.ts";
import { refusePlantedHardLink } from "./hard-links.ts";
import type { DirectoryEntry } from "./path-walk.ts";
import { applyAttributes } from "./set-attributes.ts";
import { Spool } from "./spool.ts";
import { writeAt, writeContent } from "./write-chunks.ts";

const { O_CREAT, O_EXCL, O_WRONLY } = constants;

/** Writes into the existing file, as `cp` does, but only once all of the data has arrived. */
export async function writeInPlace(
  entry: DirectoryEntry,
  exists: boolean,
  data: Chunks,
  options: WriteOptions & { readonly signal?: AbortSignal | undefined },
): Promise<void> {
  const content = await Spool.of(data);
  try {
    options.signal?.throwIfAborted();
    await (exists ? overwrite : create)(entry, content, options);
  } finally {
    await content.close();
  }
}

async function create({ folder, name }: DirectoryEntry, content: Spool, options: WriteOptions): Promise<void> {
  const { mode, newMode = 0o666 } = options;
  const file = await folder.open(name, O_WRONLY | O_CREAT | O_EXCL, mode === undefined ? newMode : 0o600);
  try {
    await writeContent(file, content.read(), options);
    await applyAttributes(file, options);
    await file.sync();
  } catch (error) {
    await unlink(folder.at(name)).catch(() => {});
    throw error;
  } finally {
    await file.close();
  }
}

export function openForWriting({ folder, name }: DirectoryEntry): Promise<{ file: FileHandle; info: Stats }> {
  return folder.openFile(name, O_WRONLY).catch((cause: unknown) => {
    throw hasCode(cause, "EPERM") ? new Error("it is immutable or append-only", { cause }) : cause;
  });
}

async function overwrite(entry: DirectoryEntry, content: Spool, options: WriteOptions): Promise<void> {
  const { file, info } = await openForWriting(entry);
  try {
    await refusePlantedHardLink(entry.folder, info);
    // Applied before writing, so that the new content never has the old permissions. Applied again below, since a write
    // can clear setuid.
    await applyAttributes(file, options);
    if (options.sparse) {
      await file.truncate(0);
      await writeContent(file, content.read(), options);
    } else {
      await overwriteEndFirst(file, info.size, content);
    }
    await applyAttributes(file, options);
    // A file in /proc or /sys has no disk.
    await file.sync().catch((error: unknown) => hasCode(error, "EINVAL") || Promise.reject(error));
  } finally {
    await file.close();
  }
}

/** Writes the part that makes the file longer first, so that if the disk is full the old content is still whole. */
async function overwriteEndFirst(file: FileHandle, oldSize: number, content: Spool): Promise<void> {
  const copy = async (start: number, end: number): Promise<void> => {
    let position = start;
    for await (const chunk of content.read(start, end)) position = await writeAt(file, chunk, position);
  };
  await copy(oldSize, content.size).catch(async (error: unknown) => {
    await file.truncate(oldSize);
    throw error;
  });
  await copy(0, Math.min(oldSize, content.size));
  await file.truncate(content.size);
}
