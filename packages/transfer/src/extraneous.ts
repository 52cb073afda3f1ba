import { hasCode, invalid, limits } from "@muster/protocol";
import type { IsExcluded } from "./exclusions.ts";
import type { FileInfo, FileSystem } from "./file-system.ts";
import { type Location, pathOf, under } from "./location.ts";
import { type Entry, parentOf } from "./manifest.ts";
import { mapConcurrently } from "./map-concurrently.ts";

/** Something in a destination that its source does not have. */
export interface Extraneous {
  readonly path: string;
  readonly info: FileInfo;
  /** The entry that can be made only once this has gone: a folder in place of a file, or the other way round. */
  readonly inTheWayOf: string | undefined;
}

/**
 * Lists what must be deleted for a folder to hold only these entries, each folder before what is in it. It changes
 * nothing, and follows no link: a link is an entry like any other. A folder that holds something excluded stays.
 */
export async function findExtraneous(
  target: FileSystem,
  root: Location,
  entries: readonly Entry[],
  isExcluded: IsExcluded,
): Promise<Extraneous[]> {
  const top = await target.stat(root);
  if (top?.type !== "directory") return [];
  const wanted = new Map(entries.map(({ path, type }) => [path, type]));
  const found = new Map<string, Extraneous>();
  const excluded: string[] = [];

  for (let level = [{ path: "", info: top }]; level.length > 0; ) {
    const listed = await mapConcurrently(level, async (folder) => {
      const names = (await target.list(under(root, folder.path)).catch(unlessGone)) ?? [];
      return names.sort().map((name) => ({ path: folder.path ? `${folder.path}/${name}` : name, folder }));
    });
    if (found.size + listed.reduce((sum, { length }) => sum + length, 0) > limits.deletions + entries.length)
      throw tooMany();
    const seen = await mapConcurrently(listed.flat(), async (child) => ({
      ...child,
      info: await target.stat(under(root, child.path)),
    }));
    level = [];
    for (const { path, folder, info } of seen) {
      if (info === undefined) continue;
      const [isFolder, type] = [info.type === "directory", wanted.get(path)];
      if (isExcluded(path, isFolder)) {
        excluded.push(path);
        continue;
      }
      if (isFolder) level.push({ path, info });
      if (type !== undefined && isFolder === (type === "directory")) continue;
      if (isFolder && info.device !== folder.info.device)
        throw invalid(`cannot delete ${pathOf(under(root, path))}: another file system is mounted there; exclude it`);
      found.set(path, { path, info, inTheWayOf: type === undefined ? found.get(folder.path)?.inTheWayOf : path });
    }
    if (found.size > limits.deletions) throw tooMany();
  }

  for (const path of excluded) {
    for (let above = path; above !== ""; above = parentOf(above)) {
      if (wanted.has(above) && (above === path || found.has(above)))
        throw invalid(`cannot replace ${pathOf(under(root, above))}: that would delete ${path}, which is excluded`);
      found.delete(above);
    }
  }
  return [...found.values()];
}

/**
 * Deletes them, deepest first. Nothing is deleted recursively, and no call follows a link. So whoever swaps a folder for
 * a link meanwhile can make this fail, but cannot send it elsewhere.
 */
export async function deleteExtraneous(target: FileSystem, root: Location, all: readonly Extraneous[]): Promise<void> {
  const levels: Extraneous[][] = [];
  for (const each of all) {
    const depth = each.path.split("/").length;
    levels[depth] ??= [];
    levels[depth].push(each);
  }
  const readOnly = all.filter(({ info }) => info.type === "directory" && (info.mode & 0o200) === 0);
  // If the folder is another user's, this fails, and the deletion gives a clearer error.
  await mapConcurrently(readOnly, ({ path, info }) =>
    target.setAttributes(under(root, path), { mode: info.mode | 0o200 }).catch(() => {}),
  );
  for (const level of levels.toReversed()) {
    await mapConcurrently(level ?? [], ({ path, info }) => {
      const location = under(root, path);
      return (info.type === "directory" ? target.removeFolder(location) : target.unlink(location)).catch(unlessGone);
    });
  }
}

function unlessGone(error: unknown): undefined {
  if (!(error instanceof Error && hasCode(error.cause, "ENOENT"))) throw error;
}

function tooMany(): Error {
  return invalid(`there are more files and folders to delete than the limit of ${limits.deletions}`);
}
