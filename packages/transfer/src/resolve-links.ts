import { dirname, isAbsolute } from "node:path";
import { MusterError } from "@muster/protocol";
import type { FileSystem } from "./file-system.ts";

/** As in the kernel. */
const maxLinks = 40;

/**
 * Returns `path` with the links in it replaced by where they lead, for a writer with this `uid`.
 *
 * It refuses a link with which a user would have the writer change something that is not that user's
 * own, as `~ann/app.conf -> /etc/shadow` would when root pushes a file into Ann's home.
 */
export async function resolveLinks(files: FileSystem, path: string, uid: number): Promise<string> {
  let links = 0;

  async function resolve(given: string): Promise<string> {
    const parent = dirname(given);
    if (parent === given || given === "~") return given;
    // Not `join`: it would take `~/..` for the working folder.
    const [folder, name] = [await resolve(parent), given.replace(/\/+$/, "").replace(/^.*\//s, "")];
    const here = parent === "." && !given.startsWith("./") ? name : `${folder.replace(/\/$/, "")}/${name}`;
    const link = await files.stat(here, { follow: false });
    if (link?.type !== "symlink") return here;
    if (++links > maxLinks) throw new MusterError("INVALID_ARGUMENT", `cannot write ${path}: too many symbolic links`);

    const text = await files.readLink(here);
    const target = await resolve(isAbsolute(text) ? text : `${folder}/${text}`);
    if (link.uid === 0 || link.uid === uid || link.uid === (await files.stat(target))?.uid) return target;
    throw new MusterError(
      "PERMISSION_DENIED",
      `cannot write ${path}: the link ${here} belongs to user ${link.uid}, and what it leads to does not`,
    );
  }

  return resolve(path);
}
