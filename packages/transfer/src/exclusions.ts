import { quote } from "@muster/base";
import { invalid, limits } from "@muster/protocol";
import { matcherOf } from "@muster/targeting/glob";

/** Whether an entry is left out, given its path below the top folder. What lies in an excluded folder is not asked. */
export type IsExcluded = (path: string, isFolder: boolean) => boolean;

type Step = ((name: string) => boolean) | "any folders";

/**
 * Compiles globs by rsync's rules. A glob matches the end of a path, or all of it if the glob begins with `/`. One that
 * ends in `/` matches only folders. No wildcard matches a `/`, but `**` as a whole name stands for any folders.
 */
export function exclusionsOf(globs: readonly string[] = []): IsExcluded {
  if (!Array.isArray(globs) || globs.some((glob) => typeof glob !== "string"))
    throw invalid("exclude must be a list of globs");
  if (globs.length > limits.exclusions) throw invalid(`exclude takes at most ${limits.exclusions} globs`);
  const rules = globs.map((glob: string) => ({ steps: stepsOf(glob), onlyFolders: glob.endsWith("/") }));
  return (path, isFolder) => {
    const names = path.split("/");
    return path !== "" && rules.some(({ steps, onlyFolders }) => (isFolder || !onlyFolders) && matches(steps, names));
  };
}

/** A glob that quietly matched less than was meant would let `delete` remove what was to be kept. */
function stepsOf(glob: string): Step[] {
  const refused = (problem: string): Error => invalid(`cannot exclude ${quote(glob)}: ${problem}`);
  const relative = glob.replace(/^\.\//, "/");
  const names = relative.split("/").filter(Boolean);
  if (glob.length > limits.patternLength) throw refused(`a glob has at most ${limits.patternLength} characters`);
  if (names.length === 0) throw refused("it names nothing");
  if (names.some((name) => name === "." || name === "..")) throw refused("no path in the folder has . or .. in it");
  if (names.some((name) => name !== "**" && name.includes("**")))
    throw refused("** must be a whole name, as in a/**/b");
  if (glob.includes("\\")) throw refused("a backslash escapes nothing; for a literal *, write [*]");
  if (/\[:\w+:\]/.test(glob)) throw refused("a class such as [:digit:] is not known; write a range, as in [0-9]");
  const steps = names.flatMap((name, i): Step[] => {
    if (name !== "**") return [matcherOf(name.replaceAll("[^", "[!"))];
    return i === names.length - 1 ? ["any folders", () => true] : ["any folders"];
  });
  return relative.startsWith("/") ? steps : ["any folders", ...steps];
}

function matches(steps: readonly Step[], names: readonly string[]): boolean {
  // How many names the steps so far can have used up, in rising order.
  let used = [0];
  for (const step of steps) {
    const [fewest] = used;
    if (fewest === undefined) return false;
    used =
      step === "any folders"
        ? Array.from({ length: names.length - fewest + 1 }, (_, i) => fewest + i)
        : used.filter((count) => count < names.length && step(names[count] ?? "")).map((count) => count + 1);
  }
  return used.includes(names.length);
}
