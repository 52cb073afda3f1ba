import type { Location } from "./location.ts";
import { parentOf } from "./manifest.ts";
import { type DirectoryEntry, walkTo } from "./path-walk.ts";

interface SharedWalk {
  readonly walked: Promise<DirectoryEntry>;
  users: number;
}

/** Lets concurrent calls in one folder share the walk to that folder, which costs more than writing a small file. */
export class OpenFolders {
  readonly #shared = new Map<string, SharedWalk>();

  async use<Result>(
    location: Location,
    work: (entry: DirectoryEntry) => Promise<Result>,
    { makeParents = false } = {},
  ): Promise<Result> {
    const { root, path } = location;
    const key = JSON.stringify([root, path === "" ? null : parentOf(path), makeParents]);
    const shared = this.#shared.get(key) ?? { walked: walkTo(location, { makeParents }), users: 0 };
    this.#shared.set(key, shared);
    shared.users++;
    let entry: DirectoryEntry | undefined;
    try {
      entry = await shared.walked;
      return await work({ folder: entry.folder, name: path.slice(path.lastIndexOf("/") + 1) || entry.name });
    } finally {
      if (--shared.users === 0) {
        this.#shared.delete(key);
        entry?.folder.close();
      }
    }
  }
}
