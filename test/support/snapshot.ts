import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

/** The mode and the content of everything below a folder, by path. */
export function snapshotOf(folder: string): Record<string, string> {
  const entries = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => {
    const path = join(folder, name);
    const found = lstatSync(path);
    const content = found.isFile() ? createHash("sha1").update(readFileSync(path)).digest("hex") : "";
    return [name, `${found.mode.toString(8)} ${found.isSymbolicLink() ? readlinkSync(path) : content}`];
  });
  return Object.fromEntries(entries);
}
