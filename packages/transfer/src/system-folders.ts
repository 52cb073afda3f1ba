import { posix } from "node:path";
import { invalid } from "@muster/protocol";

const top = "bin boot dev etc home lib lib32 lib64 proc root run sbin sys tmp usr var".split(" ");
const below = "usr/bin usr/lib usr/lib64 usr/local usr/sbin usr/share var/lib var/log".split(" ");
const systemFolders = new Set(["/", ...[...top, ...below].map((name) => `/${name}`)]);

/** Refuses to delete from a folder that no source can stand in for. That is more likely a variable that was not set. */
export function checkMayDeleteIn(path: string, home = "~"): void {
  const folder = posix.normalize(path).replace(/(?<=.)\/$/, "");
  const what = systemFolders.has(folder) ? "a folder of the system" : folder === home && "the home folder";
  if (what) throw invalid(`--delete is refused for ${folder}, which is ${what}: push to a folder inside it`);
}
