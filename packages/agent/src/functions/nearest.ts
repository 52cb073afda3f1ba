import { closest } from "fastest-levenshtein";

/** The end of a sentence about a name that does not exist. */
export function didYouMean(name: string, names: readonly string[]): string {
  if (names.length === 0) return "";
  // People leave out the first part: "ping" is nearer to "test.ping" than its spelling says.
  const nearest = names.find((known) => known.endsWith(`.${name}`)) ?? closest(name.slice(0, 100), names);
  return ` (did you mean ${nearest}?)`;
}
