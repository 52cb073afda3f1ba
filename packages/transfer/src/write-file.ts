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

/** The file cannot be replaced by a rename, though writing in place may work. */
class CannotRename extends Error {}

/** This machine has no means to give a new file the ACL of the old. The data has not been read. */
class CannotCopyAcl extends Error {}

/** Implements FileSystem's `write`. The agent's python/muster_context/replace.py does the same for contexts. */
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
  await withTempFile(folder, onTempFile, async (tempName) => {
    await symlink(toBytes(target), folder.at(tempName));
    await rename(folder.at(tempName), folder.at(name));
  });
}

/** The temporary file is made in the target's folder, so that it inherits the right group, ACL and label. */
function create({ folder, name }: DirectoryEntry, data: Chunks, options: WriteFileOptions): Promise<void> {
  const { mode, newMode = 0o666, onTempFile } = options;
  return withTempFile(folder, onTempFile, async (tempName) => {
    const file = await folder.open(tempName, O_WRONLY | O_CREAT | O_EXCL, mode === undefined ? newMode : 0o600);
    await fill(file, data, options).finally(() => file.close());
    await rename(folder.at(tempName), folder.at(name));
  });
}

/** The temporary file is in a private folder, so that nobody can open it while its permissions are not final. */
async function replace(entry: DirectoryEntry, data: Chunks, options: WriteFileOptions): Promise<void> {
  const { folder, name } = entry;
  const { file: old, info } = await folder
    .openFile(name, O_RDONLY)
    .catch(cannotRenameOn("it cannot be read", "EACCES"));
  let privateFolder: Folder | undefined;
  let file: FileHandle | undefined;
  try {
    if (info.nlink > 1) throw new CannotRename("it has other hard links, which would keep the old content");
    await withTempFile(folder, options.onTempFile, async (tempName) => {
      await mkdir(folder.at(tempName), 0o700).catch(
        cannotRenameOn("its folder cannot be written", "EACCES", "EPERM", "EROFS", "ENOENT"),
      );
      privateFolder = await folder.openFolder(tempName);
      file = await createIn(privateFolder, { folder, name: tempName });
      const { uid = info.uid, gid = info.gid } = options;
      const changesOwner = uid !== info.uid || gid !== info.gid;
      await applyAttributes(file, { uid, gid }).catch(
        changesOwner ? explainOwnerError : cannotRenameOn(onlyRoot, "EPERM", "EINVAL"),
      );
      // Copied before the content is written, so that the write clears capabilities, as it would on the old file.
      const copied = await copyAttributes(old.fd, file.fd);
      if (copied === "failed") throw new CannotRename("its extended attributes cannot be copied");
      if (copied === "unsupported") throw new CannotCopyAcl();
      // This chown clears setuid: a file that was setuid to one user must not become setuid to another.
      if (changesOwner) await file.chown(uid, gid);
      await fill(file, data, options);
      await rename(privateFolder.at(tempName), folder.at(name))
        .catch(cannotRenameOn("it is a mount point", "EBUSY"))
        .catch(cannotRenameOn("it cannot be renamed over", "EPERM"));
      await rmdir(folder.at(tempName));
    });
  } finally {
    privateFolder?.close();
    await Promise.all([file?.close(), old.close()]);
  }
}

/** A default ACL or the umask may have denied the owner access to the private folder. */
async function createIn(privateFolder: Folder, entry: DirectoryEntry): Promise<FileHandle> {
  const open = (): Promise<FileHandle> => privateFolder.open(entry.name, O_WRONLY | O_CREAT | O_EXCL, 0o600);
  return open().catch(async (error: unknown) => {
    if (!hasCode(error, "EACCES")) throw error;
    await setAttributes(entry, { mode: 0o700 });
    return open();
  });
}

async function fill(file: FileHandle, data: Chunks, options: WriteFileOptions): Promise<void> {
  await writeContent(file, data, options);
  await applyAttributes(file, options).catch(explainOwnerError);
  // Without this sync, a crash could leave the new name on an empty file.
  await file.sync();
  options.signal?.throwIfAborted();
}

function explainOwnerError(cause: unknown): never {
  throw hasCode(cause, "EPERM") ? new Error(onlyRoot, { cause }) : cause;
}

function cannotRenameOn(reason: string, ...codes: `E${string}`[]): (error: unknown) => never {
  return (cause) => {
    throw hasCode(cause, ...codes) ? new CannotRename(reason, { cause }) : cause;
  };
}

/** Suggests --in-place if that would work. Otherwise returns the error that would stop any write. */
async function withAdvice(error: Error, entry: DirectoryEntry, exists: boolean): Promise<unknown> {
  try {
    if (exists) await (await openForWriting(entry)).file.close();
    else await access(entry.folder.at("."), constants.W_OK);
  } catch (cause) {
    return exists && !hasCode(cause, "ETXTBSY") ? cause : error;
  }
  return new Error(`${error.message}; to write it in place, use --in-place or in_place=true`, { cause: error });
}
