/**
 * The cache of fetched programs.
 *
 * Every fetch fills a new folder in `store`, and ends by making a symbolic link, the entry, to the executable in
 * it. Making a link is atomic and fails if one exists, so no lock is needed: nobody sees half a program, and the
 * first of several fetches wins. Renaming the folder into place would not do, as conda's files name their own path.
 */
import { mkdir, mkdtemp, readdir, readlink, rm, stat, symlink } from "node:fs/promises";
import { join, sep } from "node:path";
import { userCacheDir } from "@muster/base";
import { hasCode } from "@muster/protocol";

/** Far longer than a fetch may take, so a folder this old has nobody working in it. */
const abandonedAfterMs = 24 * 60 * 60 * 1000;

export function cacheFolder(): string {
  return join(userCacheDir(), "muster", "programs");
}

/** The executable that an entry stands for, if there is such an entry. */
export function readEntry(entry: string): Promise<string | undefined> {
  return readlink(join(cacheFolder(), entry)).catch(() => undefined);
}

/** Removes only the entry. A later sweep removes the files, since a running program may be using them. */
export function dropEntry(entry: string): Promise<void> {
  return rm(join(cacheFolder(), entry), { force: true });
}

/** Has `fill` put a program in a new folder, and returns the executable that the entry then stands for. */
export async function addEntry(entry: string, fill: (folder: string) => Promise<string>): Promise<string> {
  const link = join(cacheFolder(), entry);
  const folder = await newFolder(entry);
  await sweep();
  try {
    const executable = await fill(folder);
    await symlink(executable, link);
    return executable;
  } catch (error) {
    await removeFolder(folder);
    const winner = await readEntry(entry);
    if (winner && hasCode(error, "EEXIST")) return winner;
    throw error;
  }
}

/** Makes an empty folder. A later sweep removes it, unless an entry points into it. */
export async function newFolder(label: string): Promise<string> {
  const store = join(cacheFolder(), "store");
  await mkdir(store, { recursive: true, mode: 0o700 });
  return mkdtemp(join(store, `${label}-`));
}

export function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true });
}

/** Removes what interrupted fetches left behind. */
async function sweep(): Promise<void> {
  const store = join(cacheFolder(), "store");
  const executables = await Promise.all((await readdir(cacheFolder())).map(readEntry));
  for (const name of await readdir(store)) {
    if (executables.some((executable) => executable?.includes(sep + name + sep))) continue;
    try {
      const { mtimeMs } = await stat(join(store, name));
      if (Date.now() - mtimeMs > abandonedAfterMs) await removeFolder(join(store, name));
    } catch {
      // Another process may be removing the folder too, and a leftover folder is no reason to fail a fetch.
    }
  }
}
