import type { Expression } from "./expression.ts";

/** Sets of ids, kept apart until the end so that a long list used many times is copied once. */
type Bound = readonly ReadonlySet<string>[];

/** The only ids that the expression can match, or undefined if it can match any id. It need not match all of them. */
export function onlyIdsOf(expression: Expression): string[] | undefined {
  const bound = boundOf(expression);
  return bound && [...new Set(bound.flatMap((ids) => [...ids]))];
}

function boundOf(expression: Expression): Bound | undefined {
  if (expression.kind === "ids") return [expression.ids];
  if (expression.kind !== "and" && expression.kind !== "or") return undefined;
  const bounds = expression.operands.map(boundOf).filter((bound) => bound !== undefined);
  if (expression.kind === "and") {
    return bounds.map((bound) => ({ bound, size: sizeOf(bound) })).sort((a, b) => a.size - b.size)[0]?.bound;
  }
  return bounds.length === expression.operands.length ? [...new Set(bounds.flat())] : undefined;
}

function sizeOf(bound: Bound): number {
  return bound.reduce((size, ids) => size + ids.size, 0);
}
