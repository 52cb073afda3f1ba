import type { Stats } from "node:fs";
import type { Folder } from "./folder.ts";

/** Without `fs.protected_hardlinks`, a user can give /etc/shadow a second name in a folder of their own. */
export async function refusePlantedHardLink(folder: Folder, file: Stats): Promise<void> {
  if (!file.isFile() || file.nlink < 2) return;
  const uid = (await folder.stat("."))?.uid;
  if (uid === 0 || uid === process.geteuid?.() || uid === file.uid) return;
  throw new Error(`it has other hard links, and its folder belongs to user ${uid} while it does not`);
}
