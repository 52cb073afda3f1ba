import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { passes } from "./probe.ts";
import type { Recipe } from "./recipe.ts";

/** The first of the recipe's commands on PATH that passes its probe. */
export async function searchPath(recipe: Recipe): Promise<string | undefined> {
  // A relative entry would run whatever the current folder happens to hold.
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  for (const command of recipe.commands) {
    for (const folder of folders) {
      const candidate = join(folder, command);
      if (existsSync(candidate) && (await passes(candidate, recipe.probe))) return candidate;
    }
  }
  return undefined;
}
