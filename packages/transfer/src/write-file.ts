import { constants } from "node:fs";
import { access, type FileHandle, mkdir, rename, rmdir, symlink } from "node:fs/promises";
import { hasCode } from "@muster/protocol";
import { copyAttributes } from "./copy-attributes.ts";
import type { Chunks, WriteOptions, Written } from "./file-system.ts";
import type { Folder } from "./folder.ts";
import { toBytes } from "./names.ts";
import type { DirectoryEntry } from "./path-walk.ts";
import { applyAttributes, setAttributes } from "./set-attributes.ts";
import { type OnTempFile, withTempFile } from "./temp-files.ts";
import { writeContent } from "./write-chunks.ts";
import { openForWriting, writeInPlace } from "./write-in-place.ts";

const { O_CREAT, O_EXCL, O_RDONLY, O_WRONLY } = constants;
const onlyRoot = "only root can give a new file that owner and group";

export interface WriteFileOptions extends WriteOptions {
  readonly signal?: AbortSignal | undefined;
  readonly onTempFile?: OnTempFile | undefined;
}

/** A rename will not do for this file, though writing in place may. */
class CannotRename extends Error {}

/** This machine has no means to give a new file the ACL of the old. The data has not been read. */
class CannotCopyAcl extends Error {}

/** As FileSystem's `write`. python/muster_context/replace.py does the same for contexts. */
export async function writeFile(entry: DirectoryEntry, data: Chunks, options: WriteFileOptions): Promise<Written> {
  const found = await entry.folder.stat(entry.name);
  if (found?.isDirectory()) throw new Error("it is a folder");
  if (found && !found.isFile() && !found.isSymbolicLink()) throw new Error("it is not a regular file");

  const exists = found?.isFile() ?? false;
  if (!options.inPlace || found?.isSymbolicLink()) {
    try {
      if (await entry.folder.isAppendOnly()) throw new CannotRename("its folder is immutable or append-only");
      await (exists ? replace : create)(entry, data, options);
      return { inPlace: false };
    } catch (error) {
      if (error instanceof CannotRename) throw await withAdvice(error, entry, exists);
      if (!(error instanceof CannotCopyAcl)) throw error;
    }
  }
  await writeInPlace(entry, exists, data, options);
  return { inPlace: true };
}

export async function writeLink(
  { folder, name }: DirectoryEntry,
  target: string,
  onTempFile?: OnTempFile,
): Promise<void> {
  if ((await folder.stat(name)) === undefined) return symlink(toBytes(target), folder.at(name));
  if (await folder.isAppendOnly()) throw new Error("its folder is immutable or append-only");
  await withTempFile(folder, onTempFile, async (draft) => {
    await symlink(toBytes(target), folder.at(draft));
    await rename(folder.at(draft), folder.at(name));
  });
}

/** The draft is made where the file will be, so the system gives it the group, ACL and label that are due there. */
function create({ folder, name }: DirectoryEntry, data: Chunks, options: WriteFileOptions): Promise<void> {
  const { mode, newMode = 0o666, onTempFile } = options;
  return withTempFile(folder, onTempFile, async (draft) => {
    const file = await folder.open(draft, O_WRONLY | O_CREAT | O_EXCL, mode === undefined ? newMode : 0o600);
    await fill(file, data, options).finally(() => file.close());
    await rename(folder.at(draft), folder.at(name));
  });
}

/** The draft lies in a private folder, so that nobody opens it on the strength of rights that it has in passing. */
async function replace(entry: DirectoryEntry, data: Chunks, options: WriteFileOptions): Promise<void> {
  const { folder, name } = entry;
  const { file: old, info } = await folder.openFile(name, O_RDONLY).catch(obstacle("it cannot be read", "EACCES"));
  let hidden: Folder | undefined;
  let file: FileHandle | undefined;
  try {
    if (info.nlink > 1) throw new CannotRename("it has other hard links, which would keep the old content");
    await withTempFile(folder, options.onTempFile, async (draft) => {
      await mkdir(folder.at(draft), 0o700).catch(
        obstacle("its folder cannot be written", "EACCES", "EPERM", "EROFS", "ENOENT"),
      );
      hidden = await folder.openFolder(draft);
      file = await createIn(hidden, { folder, name: draft });
      const { uid = info.uid, gid = info.gid } = options;
      const changesOwner = uid !== info.uid || gid !== info.gid;
      await applyAttributes(file, { uid, gid }).catch(
        changesOwner ? refusedOwner : obstacle(onlyRoot, "EPERM", "EINVAL"),
      );
      // Before the content, so that writing it takes away capabilities, as it would from the old file.
      const copied = await copyAttributes(old.fd, file.fd);
      if (copied === "failed") throw new CannotRename("its extended attributes cannot be copied");
      if (copied === "unsupported") throw new CannotCopyAcl();
      // What was setuid to one user must not become setuid to another.
      if (changesOwner) await file.chown(uid, gid);
      await fill(file, data, options);
      await rename(hidden.at(draft), folder.at(name))
        .catch(obstacle("it is a mount point", "EBUSY"))
        .catch(obstacle("it cannot be renamed over", "EPERM"));
      await rmdir(folder.at(draft));
    });
  } finally {
    hidden?.close();
    await Promise.all([file?.close(), old.close()]);
  }
}

/** A default ACL or the umask may have taken the owner's own rights from the private folder. */
async function createIn(hidden: Folder, draft: DirectoryEntry): Promise<FileHandle> {
  const open = (): Promise<FileHandle> => hidden.open(draft.name, O_WRONLY | O_CREAT | O_EXCL, 0o600);
  return open().catch(async (error: unknown) => {
    if (!hasCode(error, "EACCES")) throw error;
    await setAttributes(draft, { mode: 0o700 });
    return open();
  });
}

async function fill(file: FileHandle, data: Chunks, options: WriteFileOptions): Promise<void> {
  await writeContent(file, data, options);
  await applyAttributes(file, options).catch(refusedOwner);
  // Or a crash could leave the new name on a file with nothing in it.
  await file.sync();
  options.signal?.throwIfAborted();
}

function refusedOwner(cause: unknown): never {
  throw hasCode(cause, "EPERM") ? new Error(onlyRoot, { cause }) : cause;
}

function obstacle(reason: string, ...codes: `E${string}`[]): (error: unknown) => never {
  return (cause) => {
    throw hasCode(cause, ...codes) ? new CannotRename(reason, { cause }) : cause;
  };
}

/** Names the option if it would help, and otherwise says what stops any write. */
async function withAdvice(error: Error, entry: DirectoryEntry, exists: boolean): Promise<unknown> {
  try {
    if (exists) await (await openForWriting(entry)).file.close();
    else await access(entry.folder.at("."), constants.W_OK);
  } catch (cause) {
    return exists && !hasCode(cause, "ETXTBSY") ? cause : error;
  }
  return new Error(`${error.message}; to write it in place, use --in-place or in_place=true`, { cause: error });
}
