import { randomBytes } from "node:crypto";
import { mkdir, open, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "@muster/protocol";
import type { WriteOptions } from "./host.ts";

export interface ReplaceOptions extends WriteOptions {
  readonly signal: AbortSignal;
  /** Told the draft's path before it is made. */
  onDraft(path: string): void;
}

function unlessMissing(error: unknown): undefined {
  if (!hasCode(error, "ENOENT")) throw error;
}

/** Writes a draft beside the file and renames it into place, so that a reader sees the old file or the new one. */
export async function replaceFile(
  link: string,
  data: AsyncIterable<Buffer> | Iterable<Buffer>,
  { mode, newMode, makeParents, signal, onDraft }: ReplaceOptions,
): Promise<void> {
  // A symbolic link stays one, as it does under an editor.
  const path = (await realpath(link).catch(unlessMissing)) ?? link;
  const old = await stat(path).catch(unlessMissing);
  if (old && !old.isFile()) throw new Error(old.isDirectory() ? "it is a folder" : "it is not a regular file");
  if (makeParents) await mkdir(dirname(path), { recursive: true });

  const finalMode = mode ?? (old ? old.mode & 0o7777 : newMode);
  const draft = join(dirname(path), `.muster-${randomBytes(8).toString("hex")}.tmp`);
  onDraft(draft);
  const file = await open(draft, "wx", finalMode === undefined ? 0o666 : 0o600).catch((error: unknown) => {
    throw hasCode(error, "ENOENT") ? new Error(`there is no folder ${dirname(path)}`) : error;
  });
  try {
    for await (const chunk of data) await file.writeFile(chunk);
    // The owner comes first, for a change of owner clears the setuid bit.
    const mine = await file.stat();
    if (old && (old.uid !== mine.uid || old.gid !== mine.gid)) await file.chown(old.uid, old.gid);
    if (finalMode !== undefined) await file.chmod(finalMode);
    await file.sync();
    signal.throwIfAborted();
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
  const folder = await open(dirname(path), "r").catch(() => undefined);
  await folder?.sync().finally(() => folder.close());
}
