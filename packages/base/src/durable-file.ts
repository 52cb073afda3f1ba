import { randomBytes } from "node:crypto";
import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { FileError } from "./errors.ts";

/** Writes a small file, such as a key, so that after any crash it is the old one or the new one, whole. */
export function writeDurably(path: string, content: string, mode = 0o600): void {
  const tempPath = `${path}.${randomBytes(4).toString("hex")}.tmp`;
  try {
    writeFileSync(tempPath, content, { mode, flag: "wx", flush: true });
    renameSync(tempPath, path);
    syncFolder(dirname(path));
  } catch (cause) {
    rmSync(tempPath, { force: true });
    throw new FileError("write", path, cause);
  }
}

/** Returns once the names in a folder are on the disk. */
export function syncFolder(path: string): void {
  const folder = openSync(path, "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
