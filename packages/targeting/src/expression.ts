import type { Comparison } from "./comparison.ts";
import type { KeySplit } from "./key-path.ts";
import type { TextTest } from "./meter.ts";
import type { Subnet } from "./subnet.ts";

/** A parsed target. Every use of a group shares one expression. */
export type Expression =
  | { readonly kind: "ids"; readonly ids: ReadonlySet<string> }
  | { readonly kind: "id-pattern"; readonly test: TextTest }
  | { readonly kind: "labels" | "facts"; readonly splits: readonly KeySplit[] }
  | { readonly kind: "comparison"; readonly comparison: Comparison }
  | { readonly kind: "subnet"; readonly subnet: Subnet }
  | { readonly kind: "not"; readonly operand: Expression }
  | { readonly kind: "and" | "or"; readonly operands: readonly Expression[] };

export function allOf(operands: readonly Expression[]): Expression {
  return operands.length === 1 && operands[0] ? operands[0] : { kind: "and", operands };
}

/** Single ids are gathered into a set, so that a generated `a or b or ...` costs what a list does. */
export function anyOf(alternatives: readonly Expression[]): Expression {
  if (alternatives.length === 1 && alternatives[0]) return alternatives[0];
  const ids = new Set<string>();
  const operands: Expression[] = [];
  for (const alternative of alternatives) {
    if (alternative.kind === "ids" && alternative.ids.size === 1) for (const id of alternative.ids) ids.add(id);
    else operands.push(alternative);
  }
  return { kind: "or", operands: ids.size > 0 ? [{ kind: "ids", ids }, ...operands] : operands };
}
