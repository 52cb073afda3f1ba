import { randomBytes } from "node:crypto";
import { lstat, mkdir, open, realpath, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, unlessMissing } from "@muster/protocol";
import type { Chunks, WriteOptions } from "./file-system.ts";
import { toBytes, toName } from "./names.ts";
import { writeChunks } from "./write-chunks.ts";

export interface ReplaceOptions extends WriteOptions {
  readonly signal?: AbortSignal | undefined;
  /** Told the draft's path before it is made. */
  readonly onDraft?: ((path: string) => void) | undefined;
}

export function draftBeside(path: string): string {
  return join(dirname(path), `.muster-${randomBytes(8).toString("hex")}.tmp`);
}

/** Writes a draft beside the file and renames it into place, so that a reader sees the old file or the new one. */
export async function replaceFile(given: string, data: Chunks, options: ReplaceOptions): Promise<void> {
  const { newMode, makeParents, follow = true, signal, onDraft } = options;
  // A symbolic link stays one, as it does under an editor.
  const real = follow ? await realpath(toBytes(given), "buffer").catch(unlessMissing) : undefined;
  const path = real ? toName(real) : given;
  const found = await lstat(toBytes(path)).catch(unlessMissing);
  const old = found?.isSymbolicLink() ? undefined : found;
  if (old && !old.isFile()) throw new Error(old.isDirectory() ? "it is a folder" : "it is not a regular file");
  if (makeParents) await mkdir(toBytes(dirname(path)), { recursive: true });

  const { mode = old ? old.mode & 0o7777 : newMode, uid = old?.uid, gid = old?.gid } = options;
  const draft = draftBeside(path);
  onDraft?.(draft);
  const file = await open(toBytes(draft), "wx", mode === undefined ? 0o666 : 0o600).catch((error: unknown) => {
    throw hasCode(error, "ENOENT") ? new Error(`there is no folder ${dirname(path)}`) : error;
  });
  try {
    await writeChunks(file, data);
    // The owner comes first, for a change of owner clears the setuid bit.
    if (uid !== undefined || gid !== undefined) {
      await file.chown(uid ?? -1, gid ?? -1).catch((error: unknown) => {
        throw hasCode(error, "EPERM") ? new Error("only root can give the new file that owner and group") : error;
      });
    }
    if (mode !== undefined) await file.chmod(mode);
    // Or a crash could leave the new name on a file with nothing in it.
    await file.sync();
    signal?.throwIfAborted();
    await rename(toBytes(draft), toBytes(path));
  } catch (error) {
    await rm(toBytes(draft), { force: true });
    throw error;
  } finally {
    await file.close();
  }
}
