// Bounds the work of one evaluation. CEL's library counts nothing, so calls that count are put into the syntax tree.
import {
  type CelFunc,
  CelScalar,
  type CelValue,
  celFunc,
  celMethod,
  isCelList,
  isCelMap,
  listType,
  parse,
} from "@bufbuild/cel";
import { limits } from "@muster/protocol";
import { childrenOf, isNamespace, type Node } from "./syntax.ts";

const { BOOL, DYN, INT, STRING } = CelScalar;

/** These take no longer for a large operand. */
const cheapOperators = ["_&&_", "_||_", "!_", "_?_:_", "_[_]", "@not_strictly_false"];

/** A regular expression's work grows with its length. Up to this length it costs no more than any other function. */
const plainPatternLength = 32;

/** Evaluation is synchronous, so one pair of counters serves every expression. */
const spent = { iterations: 0, size: 0 };

export function resetCost(): void {
  Object.assign(spent, { iterations: 0, size: 0 });
}

/** CEL passes over an error in `a || true`, so this must be asked whatever the value is. */
export function passedLimit(): string | undefined {
  if (spent.iterations > limits.expressionIterations) {
    return `its loops pass the limit of ${limits.expressionIterations} iterations`;
  }
  const isTooLarge = spent.size > limits.expressionSize;
  return isTooLarge
    ? `its functions read more than the limit of ${limits.expressionSize} characters and items`
    : undefined;
}

function spend(size: number): void {
  spent.size += size;
  if (spent.size > limits.expressionSize) throw new Error(passedLimit());
}

function weigh(value: CelValue): CelValue {
  spend(typeof value === "string" || value instanceof Uint8Array ? value.length + 1 : 1);
  if (isCelList(value)) for (const item of value) weigh(item);
  else if (isCelMap(value)) for (const entry of value) entry.forEach(weigh);
  return value;
}

/** The library's own takes quadratic time. */
function replace(this: string, old: string, fresh: string, count = -1n): string {
  const parts = old === "" ? ["", ...this, ""] : this.split(old);
  const replaced = count < 0 ? parts.length : Number(count) + 1;
  spend(parts.length * fresh.length);
  return [parts.slice(0, replaced).join(fresh), ...parts.slice(replaced)].join(old);
}

/** The counters, and those of the library's functions whose work can be a product of their operands' sizes. */
export function countingFunctions(library: { find(name: string): Iterable<CelFunc> | undefined }): CelFunc[] {
  const original = (name: string, target: CelValue, operand: string): never => {
    const overload = [...(library.find(name) ?? [])].find((each) => each.target && each.arguments.length === 1);
    return overload?.call(0, target, [operand]) as never;
  };
  return [
    celFunc("countIteration", [], BOOL, () => ++spent.iterations <= limits.expressionIterations),
    celFunc("weigh", [DYN], DYN, weigh),
    celMethod("replace", STRING, [STRING, STRING], STRING, replace),
    celMethod("replace", STRING, [STRING, STRING, INT], STRING, replace),
    celMethod("join", listType(DYN), [STRING], STRING, function (separator) {
      spend(this.size * separator.length);
      return original("join", this, separator);
    }),
    celMethod("matches", STRING, [STRING], BOOL, function (pattern) {
      spend(this.length * Math.floor(pattern.length / plainPatternLength));
      return original("matches", this, pattern);
    }),
  ];
}

/** Returns a tree in which each loop counts its turns, and each function's operands and the result are weighed. */
export function withCounters(tree: Node): Node {
  addCounters(tree, "");
  return call("weigh(0)", 0, tree);
}

/** `accumulator` is the variable in which the loop around the node gathers its result. */
function addCounters(node: Node, accumulator: string): void {
  const { case: kind, value } = node.exprKind;
  for (const child of childrenOf(node)) addCounters(child, kind === "comprehensionExpr" ? value.accuVar : accumulator);
  if (kind === "comprehensionExpr" && value.loopCondition) {
    value.loopCondition = call("countIteration() && true", 1, value.loopCondition);
  }
  if (kind !== "callExpr" || cheapOperators.includes(value.function)) return;
  const weighed = (operand: Node): Node => {
    const name = operand.exprKind.case === "identExpr" ? operand.exprKind.value.name : undefined;
    return name === accumulator || isNamespace(operand) ? operand : call("weigh(0)", 0, operand);
  };
  value.args = value.args.map(weighed);
  value.target &&= weighed(value.target);
}

/** The call in `text`, with a node in the place of one of its operands. */
function call(text: string, place: number, operand: Node): Node {
  const { expr } = parse(text);
  if (expr.exprKind.case === "callExpr") expr.exprKind.value.args[place] = operand;
  return expr;
}
