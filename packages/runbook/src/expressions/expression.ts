import { isCelError, parse, plan } from "@bufbuild/cel";
import { excerpt, type Json, type JsonObject, messageOf } from "@muster/base";
import { limits } from "@muster/protocol";
import { fromCel, toCel } from "./cel-values.ts";
import { passedLimit, resetCost, withCounters } from "./cost.ts";
import { environment, library } from "./environment.ts";
import { ExpressionError } from "./expression-error.ts";
import {
  type Comparison,
  childrenOf,
  comparisonsIn,
  isNamespace,
  type Node,
  type Reference,
  referencesIn,
} from "./syntax.ts";

/** The values of `params`, `member` and `steps`. */
export interface Bindings {
  readonly params: JsonObject;
  readonly member: JsonObject;
  readonly steps: JsonObject;
}

/** A CEL expression, whose cost is bounded. */
export class Expression {
  readonly text: string;
  readonly references: readonly Reference[];
  readonly comparisons: readonly Comparison[];
  readonly #run: ReturnType<typeof plan>;

  /** Throws an ExpressionError. */
  constructor(text: string) {
    this.text = text.trim();
    if (this.text.length > limits.expressionLength) {
      throw new ExpressionError(`it has ${this.text.length} characters, and the limit is ${limits.expressionLength}`);
    }
    const tree = treeOf(this.text);
    this.references = referencesIn(tree);
    this.comparisons = comparisonsIn(tree);
    checkFunctions(tree);
    this.#run = plan(environment, withCounters(tree));
  }

  /** Throws an ExpressionError. */
  evaluate(bindings: Bindings): Json {
    resetCost();
    const { params, member, steps } = bindings;
    const value = this.#run({ params: toCel(params), member: toCel(member), steps: toCel(steps) });
    const failure = (why: string): Error => new ExpressionError(`cannot evaluate ${excerpt(this.text, 100)}: ${why}`);
    const passed = passedLimit();
    if (passed) throw failure(passed);
    if (isCelError(value)) throw failure(value.message);
    const json = fromCel(value);
    if (json === undefined) throw failure("its value is not text, a number, a boolean, a list or a map");
    return json;
  }
}

function treeOf(text: string): Node {
  try {
    return parse(text).expr;
  } catch (error) {
    const offset = (error as { location?: { start: { offset: number } } }).location?.start.offset;
    if (offset === undefined) throw new ExpressionError(messageOf(error));
    const rest = text.slice(offset).trim();
    throw new ExpressionError(
      `${rest ? `it stops making sense at ${excerpt(rest, 30)}` : "it ends too soon"}${hintFor(rest)}`,
    );
  }
}

/** For those who come from Ansible, the shell or Python. */
function hintFor(rest: string): string {
  if (/^(and|or|not|is)\b/.test(rest)) return ": CEL has &&, || and !";
  if (/^=[^=]/.test(rest)) return ": compare with ==";
  return /^\|[^|]/.test(rest) ? ": CEL has no filters, but methods such as .trim()" : "";
}

function checkFunctions(node: Node): void {
  const { case: kind, value } = node.exprKind;
  // The names of operators have other signs.
  if (kind === "callExpr" && /^[a-z]\w*$/i.test(value.function)) {
    const name = value.target && isNamespace(value.target) ? `strings.${value.function}` : value.function;
    if (!library.funcs.find(name)) throw new ExpressionError(`CEL has no function ${name}`);
  }
  childrenOf(node).forEach(checkFunctions);
}
