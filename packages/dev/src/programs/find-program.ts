import { createHash } from "node:crypto";
import { messageOf } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { addEntry, cacheFolder, dropEntry, readEntry } from "./cache.ts";
import { check, passes } from "./probe.ts";
import type { OnProgress, Recipe, Source } from "./recipe.ts";
import { searchPath } from "./search-path.ts";

/** The searches that are under way, so that concurrent fetches download the tools that they share only once. */
const searches = new Map<Recipe, Promise<string>>();

/**
 * The absolute path of a program: from PATH, else from the user's cache, else fetched into that cache without root.
 * `onProgress` is called only for a fetch. If there is no way to get it, the error says what to install.
 */
export function findProgram(recipe: Recipe, onProgress: OnProgress): Promise<string> {
  const path = searches.get(recipe) ?? search(recipe, onProgress).finally(() => searches.delete(recipe));
  searches.set(recipe, path);
  return path;
}

async function search(recipe: Recipe, onProgress: OnProgress): Promise<string> {
  return (await searchPath(recipe)) ?? (await searchCache(recipe)) ?? (await fetchProgram(recipe, onProgress));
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
    // The cached program needs the system's libraries, which an upgrade may have removed.
    await dropEntry(entry);
  }
  return undefined;
}

async function fetchProgram(recipe: Recipe, onProgress: OnProgress): Promise<string> {
  const failures: string[] = [];
  for (const source of recipe.sources) {
    onProgress(`Fetching ${recipe.name} from ${source.name} into ${cacheFolder()} (once, without root)`);
    try {
      return await addEntry(entryFor(recipe, source), async (folder) => {
        const executable = await source.fetch(folder, onProgress);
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
