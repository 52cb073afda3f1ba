import type { FileHandle } from "node:fs/promises";
import type { Chunks } from "./file-system.ts";

/**
 * Writes the chunks, and has the disk take each `stepBytes` while the next arrive. Left to the caller's last sync,
 * a large file would stall whoever else syncs on that disk, such as Redis.
 */
export async function writeChunks(
  file: Pick<FileHandle, "writeFile" | "datasync">,
  data: Chunks,
  stepBytes = 16 * 1024 * 1024,
): Promise<void> {
  let syncing = Promise.resolve();
  let unsynced = 0;
  for await (const chunk of data) {
    await file.writeFile(chunk);
    unsynced += chunk.length;
    if (unsynced < stepBytes) continue;
    // Linux reports a failed write to one sync only, so each must be heard.
    await syncing;
    unsynced = 0;
    syncing = file.datasync();
    syncing.catch(() => {});
  }
  await syncing;
}
