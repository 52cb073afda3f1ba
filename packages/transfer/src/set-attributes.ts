import { constants } from "node:fs";
import { chmod, type FileHandle, lchown } from "node:fs/promises";
import { hasCode } from "@muster/protocol";
import type { Attributes } from "./file-system.ts";
import { refusePlantedHardLink } from "./hard-links.ts";
import type { DirectoryEntry } from "./path-walk.ts";

/**
 * Changes only what differs, since any `chown` clears setuid bits and capabilities. So `chown` also precedes `chmod`.
 */
export async function applyAttributes(file: FileHandle, { mode, uid, gid }: Attributes): Promise<void> {
  if (mode === undefined && uid === undefined && gid === undefined) return;
  const now = await file.stat();
  const changesOwner = (uid ?? now.uid) !== now.uid || (gid ?? now.gid) !== now.gid;
  if (changesOwner) await file.chown(uid ?? -1, gid ?? -1);
  if (mode !== undefined && (changesOwner || mode !== (now.mode & 0o7777))) await file.chmod(mode);
}

export async function setAttributes({ folder, name }: DirectoryEntry, attributes: Attributes): Promise<void> {
  const { mode, uid = -1, gid = -1 } = attributes;
  let file: FileHandle;
  try {
    file = await folder.open(name, constants.O_RDONLY);
  } catch (error) {
    // A link cannot be opened, nor can a file whose mode denies its owner. Root is never denied.
    if (!hasCode(error, "ELOOP", "EACCES")) throw error;
    if (uid !== -1 || gid !== -1) await lchown(folder.at(name), uid, gid);
    if (mode !== undefined && hasCode(error, "EACCES")) await chmod(folder.at(name), mode);
    return;
  }
  try {
    await refusePlantedHardLink(folder, await file.stat());
    await applyAttributes(file, attributes);
    await file.sync();
  } finally {
    await file.close();
  }
}
