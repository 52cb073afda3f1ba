import { closest, distance } from "fastest-levenshtein";
import { descend, flattenLists, isMap, type KeySplit, matchesPath, valuesAt } from "./key-path.ts";
import type { Candidate } from "./matches.ts";
import type { Meter } from "./meter.ts";
import { visitMembers } from "./visit-members.ts";

/** The key that one term reads. */
export interface KeyUse {
  readonly kind: "labels" | "facts";
  readonly segments: readonly string[];
  readonly delimiter: string;
  /** Set for `key:value`, where the last segments may turn out to be the start of the value. */
  readonly splits?: readonly KeySplit[];
  /** The group in which the term is written. */
  readonly group?: string | undefined;
}

export interface UnknownKey {
  readonly kind: KeyUse["kind"];
  /** Up to the first segment that no member has. */
  readonly key: string;
  readonly group: string | undefined;
  /** A key that some member has, and that is spelled much the same. */
  readonly suggestion: string | undefined;
}

/** What the members that were tried so far have of a key. */
interface Search {
  readonly use: KeyUse;
  /** The most segments that any of them has. */
  depth: number;
  /** The keys that they have in place of the next segment. */
  readonly siblings: Set<string>;
}

const maxReported = 20;
const maxSiblings = 500;
/** Siblings are gathered from this many members only, since listing keys costs far more than looking one up. */
const maxSampled = 200;

/** A key that is used whole, such as that of a comparison or of a column. */
export function useOfFact(key: string): KeyUse {
  return { kind: "facts", segments: key.split(":"), delimiter: ":" };
}

/** The key of a `key:value` term. `KEY:*` has none that could be mistaken: it asks whether there is such a key. */
export function useOfSplits(kind: KeyUse["kind"], splits: readonly KeySplit[], delimiter: string): KeyUse[] {
  // Labels are not nested, so all that follows the first delimiter is the value.
  const used = kind === "labels" ? splits.slice(0, 1) : splits;
  if (used.at(-1)?.value?.source === "*") return [];
  return [{ kind, segments: used.map(({ segment }) => segment), delimiter, splits: used }];
}

/**
 * The keys that none of the members has, which are probably mistyped. It stops as soon as each key has been found on
 * some member. Rejects as `selectMembers` does.
 */
export async function findUnknownKeys(
  uses: readonly KeyUse[],
  members: readonly Candidate[],
  signal?: AbortSignal,
): Promise<UnknownKey[]> {
  const distinct = new Map(uses.map((use) => [JSON.stringify([use.kind, use.segments, !use.splits]), use]));
  let searches = [...distinct.values()].map((use): Search => ({ use, depth: 0, siblings: new Set() }));
  if (searches.length === 0) return [];
  let visited = 0;
  await visitMembers(members, signal, (member, meter) => {
    const isSampled = visited++ < maxSampled;
    searches = searches.filter((search, i) => !hasKey(search, member, meter, isSampled && i < maxReported));
    return searches.length > 0;
  });
  const unknown = searches.slice(0, maxReported).map(toUnknownKey);
  return [...new Map(unknown.map((each) => [`${each.kind} ${each.key}`, each])).values()];
}

function hasKey(search: Search, member: Candidate, meter: Meter, gathersSiblings: boolean): boolean {
  const { kind, segments, delimiter, splits } = search.use;
  const root = member[kind];
  if (!splits && valuesAt(segments.join(delimiter), root, meter).length > 0) return true;
  let reached: readonly unknown[] = [root];
  for (const [depth, segment] of segments.entries()) {
    const children = descend(reached, segment, meter);
    if (children.length === 0) {
      if (depth > search.depth) search.siblings.clear();
      search.depth = Math.max(search.depth, depth);
      if (gathersSiblings && depth === search.depth) gatherSiblings(search.siblings, reached, meter);
      // The rest may still be a pattern for a key that has a delimiter in it.
      return depth > 0 && splits !== undefined && matchesPath(splits, root, meter);
    }
    // Nothing is nested in a scalar, so the rest of the term is its value.
    if (splits && flattenLists(children, meter).some(isLeaf)) return true;
    reached = children;
  }
  return true;
}

function isLeaf(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : !isMap(value);
}

function gatherSiblings(siblings: Set<string>, parents: readonly unknown[], meter: Meter): void {
  for (const parent of flattenLists(parents, meter)) {
    if (!isMap(parent) || siblings.size >= maxSiblings) continue;
    const keys = Object.keys(parent);
    meter.spend(keys.length);
    // A member chooses its facts' names, and a suggestion is shown to people.
    for (const key of keys.slice(0, maxSiblings)) if (/^[\w./-]{1,64}$/.test(key)) siblings.add(key);
  }
}

function toUnknownKey({ use: { kind, segments, delimiter, group }, depth, siblings }: Search): UnknownKey {
  const keyEndingIn = (last: string): string => [...segments.slice(0, depth), last].join(delimiter);
  const missing = segments[depth] ?? "";
  const typed = missing.slice(0, 100).toLowerCase();
  const nearest = siblings.size > 0 ? closest(typed, [...siblings]) : undefined;
  const isNear = nearest !== undefined && distance(typed, nearest.toLowerCase()) <= Math.min(2, typed.length / 2);
  return { kind, key: keyEndingIn(missing), group, suggestion: isNear ? keyEndingIn(nearest) : undefined };
}
