import { invalid, limits, type MusterError } from "@muster/protocol";
import type { Expression } from "./expression.ts";
import { BudgetExceeded, Meter } from "./meter.ts";
import { onlyIdsOf } from "./only-ids.ts";
import { excerpt, ParseError } from "./parse-error.ts";
import { checkDepth, Parser } from "./parser.ts";
import type { Token } from "./scanner.ts";
import { parseTerm, type TermContext } from "./term.ts";
import type { KeyUse } from "./unknown-keys.ts";

export interface Target {
  /** Whether the target or its groups have a C@, G@, P@ or S@ term. If not, members' facts are never read. */
  readonly usesFacts: boolean;
  /** Every id that an L@ term names, without repeats. */
  readonly listedIds: readonly string[];
  /** The keys of labels and facts that the target and its groups read. */
  readonly keys: readonly KeyUse[];
  /** Every group that the target uses, including nested groups. */
  readonly groups: readonly string[];
  /**
   * Set if the target can match only these ids, so that a caller can look them up instead of scanning all members. The
   * target need not match all of them: pass the members that are found to `selectMembers`.
   */
  readonly onlyIds: readonly string[] | undefined;
  readonly expression: Expression;
}

/** A text that has been read, with its size once its groups are expanded. */
interface Parsed {
  readonly expression: Expression;
  readonly terms: number;
  readonly height: number;
}

interface Context extends TermContext {
  readonly definitions: ReadonlyMap<string, string>;
  /** Each group is read once, however often it is used. One that is still being read is "open". */
  readonly groups: Map<string, Parsed | "open">;
  terms: number;
}

/** Groups, and the several splits of a `key:value`, mean that there is more to compile than the target's own text. */
const maxCompiledLength = 2 * limits.targetLength;

/** Parses a target. `groups` maps names to their targets. Throws INVALID_ARGUMENT. */
export function parseTarget(text: string, groups: ReadonlyMap<string, string>): Target {
  const context: Context = {
    definitions: groups,
    groups: new Map(),
    terms: 0,
    meter: new Meter(maxCompiledLength),
    listedIds: new Set(),
    keys: [],
    usesFacts: false,
    group: undefined,
  };
  const { expression } = parseText(text, undefined, 0, context);
  return {
    usesFacts: context.usesFacts,
    listedIds: [...context.listedIds],
    keys: context.keys,
    groups: [...context.groups.keys()],
    onlyIds: onlyIdsOf(expression),
    expression,
  };
}

/** For a target that is read with no mesh at hand. Any group may exist. */
export function checkTargetSyntax(text: string): Target {
  const names = [...text.matchAll(/N@([\w.-]+)/g)].map(([, name = ""]): [string, string] => [name, "*"]);
  return parseTarget(text, new Map(names));
}

/** The ids that a target spells out, alone or in a list, whether to take them or to leave them out. Not its groups'. */
export function idsNamedBy(text: string): string[] {
  const idsIn = (expression: Expression): string[] => {
    if (expression.kind === "ids") return [...expression.ids];
    if (expression.kind === "not") return idsIn(expression.operand);
    return "operands" in expression ? expression.operands.flatMap(idsIn) : [];
  };
  return idsIn(checkTargetSyntax(text).expression);
}

function parseText(text: string, group: string | undefined, baseDepth: number, context: Context): Parsed {
  const termsBefore = context.terms;
  let deepest = baseDepth;
  const readTerm = (token: Token, depth: number) => {
    context.group = group;
    const { expression, height } = token.text.startsWith("N@")
      ? readGroup(token, depth, context)
      : readPlainTerm(token, context);
    deepest = Math.max(deepest, depth + height);
    return expression;
  };
  try {
    if (text.length > limits.targetLength) {
      throw new ParseError(`the text goes past the limit of ${limits.targetLength} characters`, limits.targetLength);
    }
    const expression = new Parser(text, readTerm).parse(baseDepth);
    return { expression, terms: context.terms - termsBefore, height: deepest - baseDepth };
  } catch (error) {
    throw error instanceof ParseError ? toMusterError(error, text, group) : error;
  }
}

function readPlainTerm(token: Token, context: Context): Parsed {
  countTerms(1, token, context);
  try {
    return { expression: parseTerm(token, context), terms: 1, height: 0 };
  } catch (error) {
    if (!(error instanceof BudgetExceeded)) throw error;
    throw new ParseError(`the patterns together go past the limit of ${maxCompiledLength} characters`, token.index);
  }
}

function readGroup(token: Token, depth: number, context: Context): Parsed {
  const name = token.text.slice("N@".length);
  if (name === "") throw new ParseError('"N@" has nothing after it', token.index);
  const known = context.groups.get(name);
  if (known === "open") throw new ParseError(`the group ${excerpt(name)} refers back to itself`, token.index);
  if (known) {
    checkDepth(depth + known.height, token);
    countTerms(known.terms, token, context);
    return known;
  }
  const definition = context.definitions.get(name);
  if (definition === undefined) throw new ParseError(`unknown group ${excerpt(name)}`, token.index);
  checkDepth(depth + 1, token);
  context.groups.set(name, "open");
  const body = parseText(definition, name, depth + 1, context);
  const parsed = { ...body, height: body.height + 1 };
  context.groups.set(name, parsed);
  return parsed;
}

function countTerms(count: number, token: Token, context: Context): void {
  context.terms += count;
  if (context.terms > limits.targetTerms) {
    throw new ParseError(`the terms, with groups expanded, go past the limit of ${limits.targetTerms}`, token.index);
  }
}

function toMusterError(firstError: ParseError, text: string, group: string | undefined): MusterError {
  const position = [...text.slice(0, firstError.index)].length + 1;
  const where = group === undefined ? "" : ` of group ${excerpt(group, limits.nameLength)}`;
  const hint = firstError.hint === undefined ? "" : `; ${firstError.hint}`;
  return invalid(`invalid target: ${firstError.message} at position ${position}${where}${hint}`);
}
