import { stringify } from "yaml";

/** What a benchmark measured, and each promise that it saw broken. */
export interface Report<Figures extends object> {
  readonly figures: Figures;
  readonly violations: readonly string[];
}

/** One bug can break thousands of runs, and the first few say all there is to say. */
const maxShown = 30;

export function printReport({ figures, violations }: Report<object>): void {
  console.log(stringify({ ...figures, violations: violations.length }, { aliasDuplicateObjects: false }).trimEnd());
  for (const violation of violations.slice(0, maxShown)) console.error(violation);
  if (violations.length > maxShown) console.error(`and ${violations.length - maxShown} more`);
}

/** How often each word occurs, in alphabetical order. */
export function tally(words: readonly string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const word of words.toSorted()) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}

export function secondsSince(startMs: number): number {
  return Math.round((performance.now() - startMs) / 100) / 10;
}
