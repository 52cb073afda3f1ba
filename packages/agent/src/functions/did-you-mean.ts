import { closest } from "fastest-levenshtein";

/** A suggestion to append to the error about an unknown name. Empty if there are no names to suggest. */
export function didYouMean(name: string, names: readonly string[]): string {
  if (names.length === 0) return "";
  // People often leave out the prefix, so "ping" suggests "test.ping" even if another name is spelled more alike.
  const nearest = names.find((known) => known.endsWith(`.${name}`)) ?? closest(name.slice(0, 100), names);
  return ` (did you mean ${nearest}?)`;
}
