import { limits } from "@muster/protocol";
import { parseComparison } from "./comparison.ts";
import type { Expression } from "./expression.ts";
import { compileGlob, hasWildcard } from "./glob.ts";
import { parseKeyValue } from "./key-value.ts";
import type { Meter } from "./meter.ts";
import { excerpt, ParseError } from "./parse-error.ts";
import { compileRegex } from "./regex/compile.ts";
import { type Prefix, prefixOf, type Token } from "./scanner.ts";
import { parseSubnet } from "./subnet.ts";
import { type KeyUse, useOfFact, useOfSplits } from "./unknown-keys.ts";

/** What the terms of one target share. */
export interface TermContext {
  /** Counts the characters that are compiled. */
  readonly meter: Meter;
  readonly listedIds: Set<string>;
  readonly keys: KeyUse[];
  usesFacts: boolean;
  /** The group whose target is being read. */
  group: string | undefined;
}

/** Compiles any term but a group. Throws a ParseError. */
export function parseTerm({ text, index }: Token, context: TermContext): Expression {
  const prefix = prefixOf(text);
  try {
    return compile(prefix, text.slice(prefix.length), context);
  } catch (error) {
    throw error instanceof ParseError ? error.shifted(index + prefix.length) : error;
  }
}

/** The index of a ParseError counts from the start of the pattern. */
function compile({ letter, delimiter, length }: Prefix, pattern: string, context: TermContext): Expression {
  if (!"CEGIJLNPS".includes(letter)) {
    throw new ParseError(
      `unknown kind of term "${letter}@"`,
      -length,
      "the kinds are C@, E@, G@, I@, J@, L@, N@, P@ and S@",
    );
  }
  if (pattern === "") throw new ParseError(`"${letter}@" has nothing after it`, -length);
  if (letter === "L") return compileList(pattern, context);
  if (pattern.length > limits.patternLength) {
    throw new ParseError(`a pattern is longer than the limit of ${limits.patternLength} characters`, 0);
  }
  const { meter } = context;
  switch (letter) {
    case "C": {
      // The first release would take `C%@...` for a glob, so no later one may give it a meaning.
      if (length > "C@".length) throw new ParseError('"C@" takes no other separator', 1 - length);
      meter.spend(pattern.length);
      const comparison = parseComparison(pattern);
      context.usesFacts = true;
      context.keys.push({ ...useOfFact(comparison.key), group: context.group });
      return { kind: "comparison", comparison };
    }
    case "G":
    case "P":
    case "I":
    case "J": {
      const kind = "GP".includes(letter) ? "facts" : "labels";
      const splits = parseKeyValue(pattern, delimiter, "GI".includes(letter) ? "glob" : "regex", meter);
      context.usesFacts ||= kind === "facts";
      for (const use of useOfSplits(kind, splits, delimiter)) context.keys.push({ ...use, group: context.group });
      return { kind, splits };
    }
    case "S":
      context.usesFacts = true;
      return { kind: "subnet", subnet: parseSubnet(pattern) };
    case "E":
      meter.spend(pattern.length);
      return { kind: "id-pattern", test: compileRegex(pattern, "none") };
    default:
      if (!hasWildcard(pattern)) return { kind: "ids", ids: new Set([pattern]) };
      meter.spend(pattern.length);
      return { kind: "id-pattern", test: compileGlob(pattern, "none") };
  }
}

function compileList(pattern: string, context: TermContext): Expression {
  const ids = new Set(pattern.split(","));
  ids.delete("");
  if (ids.size === 0) throw new ParseError(`the list ${excerpt(pattern)} names no id`, 0);
  for (const id of ids) context.listedIds.add(id);
  return { kind: "ids", ids };
}
