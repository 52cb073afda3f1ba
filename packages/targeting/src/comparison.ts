import { invalid } from "@muster/protocol";
import { flattenLists, valuesAt } from "./key-path.ts";
import type { Meter } from "./meter.ts";
import { excerpt, ParseError } from "./parse-error.ts";
import { compareVersions } from "./version-order.ts";

const operators = {
  "<": (order: number) => order < 0,
  "<=": (order: number) => order <= 0,
  ">": (order: number) => order > 0,
  ">=": (order: number) => order >= 0,
  "=": (order: number) => order === 0,
  "==": (order: number) => order === 0,
  "!=": (order: number) => order !== 0,
};
type Operator = keyof typeof operators;

/** A `C@` term, such as `disks:/:used_percent>80`. */
export interface Comparison {
  readonly key: string;
  readonly operator: Operator;
  readonly operand: string;
}

const decimal = /^[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?$/i;
/** A fact such as `release: 2.1` is a number, and can still be compared with 2.1.3 or 2.1-rc1. */
const version = /^\d+\.\d+[.+~_-]/;
const integer = /^-?\d{1,15}$/;
/** What one comparison costs, and each character in it. */
const comparisonSteps = 40;
const characterSteps = 10;

/** Throws a ParseError. */
export function parseComparison(text: string): Comparison {
  const found = /[<>=!]+/.exec(text);
  if (found === null) {
    const hint = "write it like 'C@mem_total>=4096', in quotes and with no spaces";
    throw new ParseError(`${excerpt(text)} is not compared with anything`, 0, hint);
  }
  const { 0: operator, index } = found;
  const end = index + operator.length;
  const [key, operand] = [text.slice(0, index), text.slice(end)];
  if (!isOperator(operator)) {
    throw new ParseError(`unknown comparison ${excerpt(operator)}`, index, "use <, <=, >, >=, == or !=");
  }
  if (key.split(":").includes("")) throw new ParseError("a key is missing", 0);
  if (operand === "") throw new ParseError(`a value is missing after "${operator}"`, index, "write no spaces");
  const second = operand.search(/[<>=]/);
  if (second >= 0) throw new ParseError("a second comparison", end + second, 'write two terms, joined with "and"');
  return { key, operator, operand };
}

function isOperator(text: string): text is Operator {
  return Object.hasOwn(operators, text);
}

/** Whether any value under the key passes. Throws INVALID_ARGUMENT if a number meets an operand such as `4G`. */
export function matchesComparison(
  comparison: Comparison,
  facts: Readonly<Record<string, unknown>>,
  meter: Meter,
): boolean {
  return flattenLists(valuesAt(comparison.key, facts, meter), meter).some((value) => {
    // A rolling distribution has an empty `osrelease`, and that is no older than any other.
    if (typeof value === "object" || value === "") return false;
    meter.spend(comparisonSteps + characterSteps * (String(value).length + comparison.operand.length));
    return operators[comparison.operator](orderOf(value, comparison));
  });
}

function orderOf(value: unknown, { key, operand }: Comparison): number {
  const text = String(value);
  const areNumbers = typeof value === "number" ? decimal.test(operand) : integer.test(text) && integer.test(operand);
  if (areNumbers) return Number(value) - Number(operand);
  // Version order would put 4096 above "4G". And to call the term false would make its `not` true.
  if (typeof value === "number" && !version.test(operand)) {
    throw invalid(
      `invalid target: the fact ${excerpt(key)} is a number, and ${excerpt(operand)} is not; write a number with no unit`,
    );
  }
  return compareVersions(text, operand);
}
