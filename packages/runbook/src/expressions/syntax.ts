import type { parse } from "@bufbuild/cel";

export type Node = ReturnType<typeof parse>["expr"];

/**
 * A variable and the fields that an expression takes from it, as far as they are written out: `["steps", "build",
 * "stdout"]`. The expression may read anything beneath that.
 */
export type Reference = readonly [variable: string, ...fields: string[]];

/** CEL's own names, as in `type(x) == string`. */
const typeNames = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

export function childrenOf({ exprKind: { case: kind, value } }: Node): Node[] {
  const present = (...nodes: (Node | undefined)[]): Node[] => nodes.filter((node) => node !== undefined);
  switch (kind) {
    case "selectExpr":
      return present(value.operand);
    case "callExpr":
      return present(value.target, ...value.args);
    case "listExpr":
      return value.elements;
    case "structExpr":
      return value.entries.flatMap(({ keyKind, value: item }) =>
        present(keyKind.case === "mapKey" ? keyKind.value : undefined, item),
      );
    case "comprehensionExpr":
      return present(value.iterRange, value.accuInit, value.loopCondition, value.loopStep, value.result);
    default:
      return [];
  }
}

/** `local` are the variables of the loops around the node. */
export function referencesIn(node: Node, local: readonly string[] = typeNames): Reference[] {
  if (isNamespace(node)) return [];
  const path = pathOf(node);
  if (path) return local.includes(path[0]) ? [] : [path];
  const { case: kind, value } = node.exprKind;
  if (kind !== "comprehensionExpr") return childrenOf(node).flatMap((child) => referencesIn(child, local));
  const inside = [...local, value.iterVar, value.iterVar2, value.accuVar];
  return childrenOf(node).flatMap((child) => referencesIn(child, child === value.iterRange ? local : inside));
}

/** `strings` is no variable, but the first part of the name in `strings.quote(x)`. */
export function isNamespace({ exprKind }: Node): boolean {
  return exprKind.case === "identExpr" && exprKind.value.name === "strings";
}

export type ValueType = "text" | "a number" | "a boolean";

/** Such as `params.force == true`. */
export interface Comparison {
  readonly reference: Reference;
  readonly literal: ValueType;
}

const typesOfLiterals: Readonly<Record<string, ValueType>> = {
  stringValue: "text",
  boolValue: "a boolean",
  int64Value: "a number",
  doubleValue: "a number",
};

export function comparisonsIn(node: Node): Comparison[] {
  const { case: kind, value } = node.exprKind;
  if (kind !== "callExpr" || !/^_([=!<>]=|[<>])_$/.test(value.function)) return childrenOf(node).flatMap(comparisonsIn);
  const reference = value.args.map(pathOf).find((path) => path !== undefined);
  const [literal] = value.args.flatMap(({ exprKind }) =>
    exprKind.case === "constExpr" ? (typesOfLiterals[exprKind.value.constantKind.case ?? ""] ?? []) : [],
  );
  return reference && literal ? [{ reference, literal }] : value.args.flatMap(comparisonsIn);
}

/** For `a`, `a.b` and `a["b"]`. */
function pathOf({ exprKind: { case: kind, value } }: Node): Reference | undefined {
  const under = (parent: Node | undefined, field: string): Reference | undefined => {
    const path = parent && pathOf(parent);
    return path && [...path, field];
  };
  if (kind === "identExpr") return [value.name];
  if (kind === "selectExpr") return under(value.operand, value.field);
  if (kind !== "callExpr" || value.function !== "_[_]") return undefined;
  const index = value.args[1]?.exprKind;
  const constant = index?.case === "constExpr" ? index.value.constantKind : undefined;
  return constant?.case === "stringValue" ? under(value.args[0], constant.value) : undefined;
}

/** Whether the reference may read anything at or beneath this path. */
export function reaches(reference: Reference, ...path: string[]): boolean {
  return path.every((field, i) => i >= reference.length || reference[i] === field);
}
