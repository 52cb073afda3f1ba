import { createHash } from "node:crypto";
import { messageOf } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { addEntry, cacheFolder, dropEntry, readEntry } from "./cache.ts";
import { check, passes } from "./probe.ts";
import type { Recipe, Say, Source } from "./recipe.ts";
import { searchPath } from "./search-path.ts";

/** Those under way, so that programs fetched side by side download the tools that they share only once. */
const searches = new Map<Recipe, Promise<string>>();

/**
 * The absolute path of a program: from PATH, else from the user's cache, else fetched into that cache without root.
 * `say` hears only of fetches. If there is no way to get it, the error says what to install.
 */
export function findProgram(recipe: Recipe, say: Say): Promise<string> {
  const path = searches.get(recipe) ?? search(recipe, say).finally(() => searches.delete(recipe));
  searches.set(recipe, path);
  return path;
}

async function search(recipe: Recipe, say: Say): Promise<string> {
  return (await searchPath(recipe)) ?? (await searchCache(recipe)) ?? (await fetchProgram(recipe, say));
}

function entryFor(recipe: Recipe, source: Source): string {
  // Machines of several kinds may share one home folder.
  const digest = createHash("sha256").update(`${process.platform} ${process.arch} ${source.key}`).digest("hex");
  return `${recipe.name}-${digest.slice(0, 8)}`;
}

async function searchCache(recipe: Recipe): Promise<string | undefined> {
  for (const source of recipe.sources) {
    const entry = entryFor(recipe, source);
    const executable = await readEntry(entry);
    if (!executable) continue;
    if (await passes(executable, recipe.probe)) return executable;
    // It leans on the system's libraries, which an upgrade may have taken away.
    await dropEntry(entry);
  }
  return undefined;
}

async function fetchProgram(recipe: Recipe, say: Say): Promise<string> {
  const failures: string[] = [];
  for (const source of recipe.sources) {
    say(`Fetching ${recipe.name} from ${source.name} into ${cacheFolder()} (once, without root)`);
    try {
      return await addEntry(entryFor(recipe, source), async (folder) => {
        const executable = await source.fetch(folder, say);
        await check(executable, recipe.probe);
        return executable;
      });
    } catch (error) {
      failures.push(`from ${source.name}: ${messageOf(error)}`);
    }
  }
  const reasons = failures.length > 0 ? ` (${failures.join("; ")})` : "";
  throw new MusterError("FAILED_PRECONDITION", `cannot find or fetch ${recipe.name}: ${recipe.advice}${reasons}`);
}
