import { lstat, mkdir, readlink, stat } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessMissing } from "@muster/base";
import { hasCode } from "@muster/protocol";
import { Folder } from "./folder.ts";
import type { Location } from "./location.ts";
import { toName } from "./names.ts";

/** As in the kernel. */
const maxLinks = 40;
/** The clock that stamps files may stand still for 10 ms. */
const clockTickMs = 20;

/** A name in an open folder. The name need not exist. */
export interface DirectoryEntry {
  readonly folder: Folder;
  readonly name: string;
}

/**
 * Walks to a location one name at a time, by the rules in FileSystem. Each step starts from an open folder, so a link
 * that someone plants meanwhile cannot redirect the walk. The caller closes the folder.
 */
export async function walkTo({ root, path }: Location, { makeParents = false } = {}): Promise<DirectoryEntry> {
  const walk = new PathWalk(await Folder.root());
  try {
    let name = await walk.follow(root, makeParents);
    for (const next of namesIn(path)) {
      await walk.enter(name, makeParents);
      name = next;
    }
    return { folder: walk.folder, name };
  } catch (error) {
    walk.folder.close();
    throw error;
  }
}

function namesIn(path: string): string[] {
  return path.split("/").filter(Boolean);
}

class PathWalk {
  folder: Folder;
  #links = 0;

  constructor(start: Folder) {
    this.folder = start;
  }

  /** Walks to the folder that holds the path's last name, following trusted links, and returns that name. */
  async follow(path: string, makeParents: boolean): Promise<string> {
    const names = namesIn(path);
    const last = names.pop() ?? ".";
    for (const name of names) {
      await this.enter(name, makeParents).catch(async (error: unknown) => {
        if (!hasCode(error, "ENOTDIR", "ELOOP")) throw error;
        await this.enter(await this.#followLink(name), false);
      });
    }
    return this.#followLink(last);
  }

  async enter(name: string, make: boolean): Promise<void> {
    const { folder } = this;
    const next = await folder.openFolder(name).catch(async (error: unknown) => {
      if (!make || !hasCode(error, "ENOENT")) throw error;
      await mkdir(folder.at(name)).catch((error: unknown) => hasCode(error, "EEXIST") || Promise.reject(error));
      await folder.sync();
      return folder.openFolder(name);
    });
    this.#moveTo(next);
  }

  #moveTo(next: Folder): void {
    this.folder.close();
    this.folder = next;
  }

  /** The same as `follow`, for one name that may be a link. */
  async #followLink(name: string): Promise<string> {
    const { folder } = this;
    const link = await lstat(folder.at(name)).catch(unlessMissing);
    if (!link?.isSymbolicLink()) return name;
    if (link.dev === (await stat("/proc/self").catch(unlessMissing))?.dev) {
      folder.followsLinks = true;
      return name;
    }
    if (++this.#links > maxLinks) throw new Error("too many symbolic links");

    // The owner and the target must be read from the same link. If someone swaps the link away and back, its ctime
    // shows it, but only once the clock has ticked.
    if (Math.abs(Date.now() - link.ctimeMs) < clockTickMs) await sleep(clockTickMs);
    const target = toName(await readlink(folder.at(name), "buffer"));
    const again = await lstat(folder.at(name));
    if (again.ino !== link.ino || again.ctimeMs !== link.ctimeMs) return this.#followLink(name);

    if (isAbsolute(target)) this.#moveTo(await Folder.root());
    const end = await this.follow(target, false);
    if (link.uid === 0 || link.uid === process.geteuid?.()) return end;
    if (!this.folder.followsLinks && link.uid === (await this.folder.stat(end))?.uid) return end;
    throw new Error(`the link ${join(folder.path, name)} belongs to user ${link.uid}, and what it leads to does not`);
  }
}
