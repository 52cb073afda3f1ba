import type { Json } from "@muster/base";
import { Expression } from "./expression.ts";
import { ExpressionError } from "./expression-error.ts";

export const opening = "${{";
const closing = "}}";

/** The value of an expression, and the text that stands for it inside other text. */
export interface Rendered {
  readonly value: Json;
  readonly text: string;
}

export type Evaluate = (expression: Expression) => Rendered;

/** Text in which each `${{ }}` holds an expression. What an expression gives is never read as a template again. */
export class Template {
  readonly #parts: readonly (string | Expression)[];

  /** Throws an ExpressionError. */
  constructor(text: string) {
    const parts: (string | Expression)[] = [];
    let rest = text;
    for (let start = rest.indexOf(opening); start !== -1; start = rest.indexOf(opening)) {
      const inside = rest.slice(start + opening.length);
      const end = endOfExpression(inside);
      parts.push(rest.slice(0, start), new Expression(inside.slice(0, end)));
      rest = inside.slice(end + closing.length);
    }
    this.#parts = [...parts, rest].filter((part) => part !== "");
  }

  get expressions(): Expression[] {
    return this.#parts.filter((part) => part instanceof Expression);
  }

  text(evaluate: Evaluate): string {
    return this.#parts.map((part) => (part instanceof Expression ? evaluate(part).text : part)).join("");
  }

  /** A template that is one expression and nothing else keeps that expression's type. */
  value(evaluate: Evaluate): Json {
    const [only, ...more] = this.#parts;
    return only instanceof Expression && more.length === 0 ? evaluate(only).value : this.text(evaluate);
  }
}

export type TemplateTree = Template | readonly TemplateTree[] | { readonly [key: string]: TemplateTree };

export function renderTree(tree: TemplateTree, evaluate: Evaluate): Json {
  if (tree instanceof Template) return tree.value(evaluate);
  if (Array.isArray(tree)) return tree.map((item) => renderTree(item, evaluate));
  return Object.fromEntries(Object.entries(tree).map(([key, item]) => [key, renderTree(item, evaluate)]));
}

/** The first `}}` that is outside the expression's own strings and maps. */
function endOfExpression(text: string): number {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}]/g)) {
    if (depth === 0 && text.startsWith(closing, index)) return index;
    depth += token === "{" ? 1 : token === "}" ? -1 : 0;
  }
  throw new ExpressionError(`a ${opening} has no ${closing}`);
}
