import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

const maxDepth = 16;

/** The names in a folder, sorted. A missing folder has none. */
export function namesIn(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "__pycache__")
    .sort();
}

/** The relative paths of the files below a folder. Links are followed, as collections are full of them. */
export function filesBelow(folder: string, levels = maxDepth): string[] {
  return namesIn(folder).flatMap((name) => {
    const found = statSync(join(folder, name), { throwIfNoEntry: false });
    if (found?.isFile()) return name;
    return levels > 0 ? filesBelow(join(folder, name), levels - 1).map((path) => `${name}/${path}`) : [];
  });
}

/** The Python files below a folder, by the paths that they have in a bundle as the package `packageName`. */
export function pythonFiles(folder: string, packageName: string): Map<string, Buffer> {
  const paths = filesBelow(folder).filter((path) => path.endsWith(".py"));
  return new Map(paths.map((path) => [`${pathOf(packageName)}/${path}`, readFileSync(join(folder, path))]));
}

export function pathOf(dottedName: string): string {
  return dottedName.replaceAll(".", "/");
}
