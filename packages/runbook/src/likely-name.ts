import { closest, distance } from "fastest-levenshtein";

/** What to add to a complaint about an unknown name: the one that was probably meant, or else all that there are. */
export function likelyName(name: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const typed = name.slice(0, 100).toLowerCase();
  const lowered = known.map((each) => each.toLowerCase());
  const nearest = known[lowered.indexOf(closest(typed, lowered))] ?? "";
  const isNear = distance(typed, nearest.toLowerCase()) <= Math.max(2, typed.length / 3);
  return isNear ? `: did you mean ${nearest}?` : `: use one of ${known.join(", ")}`;
}
