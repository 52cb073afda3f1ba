import { limits } from "@muster/protocol";
import { allOf, anyOf, type Expression } from "./expression.ts";
import { excerpt, ParseError } from "./parse-error.ts";
import { scan, type Token } from "./scanner.ts";

/** Gives the expression of a term or a group that stands `depth` levels deep. */
export type TermReader = (term: Token, depth: number) => Expression;

/** Called for each level that is entered. Throws a ParseError past the limit. */
export function checkDepth(depth: number, token: Token): void {
  if (depth > limits.targetDepth) {
    throw new ParseError(
      `parentheses, "not" and groups nest deeper than the limit of ${limits.targetDepth}`,
      token.index,
    );
  }
}

/** Reads the operators and parentheses of one text: a target, or a group's definition. */
export class Parser {
  private readonly text: string;
  private readonly readTerm: TermReader;
  private previous: Token | undefined;
  private token: Token;

  constructor(text: string, readTerm: TermReader) {
    this.text = text;
    this.readTerm = readTerm;
    this.token = scan(text, 0);
  }

  /** Throws a ParseError. */
  parse(depth: number): Expression {
    const expression = this.readOr(depth);
    if (this.token.kind === ")") throw new ParseError('unmatched ")"', this.token.index);
    return expression;
  }

  private readOr(depth: number): Expression {
    const operands = [this.readAnd(depth)];
    while (this.skip("or")) operands.push(this.readAnd(depth));
    return anyOf(operands);
  }

  private readAnd(depth: number): Expression {
    const operands = [this.readOperand(depth)];
    while (this.skip("and") || this.token.kind === "not") operands.push(this.readOperand(depth));
    if (this.token.kind === "term" || this.token.kind === "(") throw missingOperator(this.previous, this.token);
    return allOf(operands);
  }

  private readOperand(depth: number): Expression {
    const { token } = this;
    if (token.kind === "term") {
      const term = this.readTerm(token, depth);
      this.skip("term");
      return term;
    }
    if (token.kind !== "not" && token.kind !== "(") throw missingTerm(this.previous, token);
    checkDepth(depth + 1, token);
    this.skip(token.kind);
    if (token.kind === "not") return { kind: "not", operand: this.readOperand(depth + 1) };
    const inner = this.readOr(depth + 1);
    if (!this.skip(")")) throw new ParseError('unclosed "("', token.index);
    return inner;
  }

  private skip(kind: Token["kind"]): boolean {
    if (this.token.kind !== kind) return false;
    this.previous = this.token;
    this.token = scan(this.text, this.token.index + this.token.text.length);
    return true;
  }
}

function missingTerm(previous: Token | undefined, token: Token): ParseError {
  if (token.kind === "end") {
    if (!previous) return new ParseError("a term is missing", 0, '"*" selects every member');
    if (previous.kind === "(") return new ParseError('unclosed "("', previous.index);
    return new ParseError(`a term is missing after "${previous.text}"`, previous.index);
  }
  if (token.kind === ")" && !previous) return new ParseError('unmatched ")"', token.index);
  if (token.kind === ")" && previous?.kind === "(") return new ParseError("empty parentheses", previous.index);
  return new ParseError(`a term is missing before "${token.text}"`, token.index);
}

const misspelled = new Map(Object.entries({ "&&": "and", "&": "and", "||": "or", "|": "or", "!": "not" }));

function missingOperator(previous: Token | undefined, token: Token): ParseError {
  for (const suspect of [token, previous]) {
    if (suspect?.kind !== "term") continue;
    const lower = suspect.text.toLowerCase();
    const meant = /^(?:and|or|not)$/.test(lower) ? lower : misspelled.get(lower);
    if (meant)
      return new ParseError(`unknown operator "${suspect.text}"`, suspect.index, `write "${meant}" in lower case`);
  }
  const hint =
    previous?.text.endsWith(",") || token.text.startsWith(",")
      ? "a list is written L@a,b with no spaces"
      : 'join terms with "and" or "or"';
  return new ParseError(`an operator is missing before ${excerpt(token.text)}`, token.index, hint);
}
