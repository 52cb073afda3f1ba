import { limits } from "@muster/protocol";
import { compileGlob } from "./glob.ts";
import type { KeySplit, ValuePattern } from "./key-path.ts";
import type { Meter, TextTest } from "./meter.ts";
import { excerpt, ParseError } from "./parse-error.ts";
import { compileRegex } from "./regex/compile.ts";

export type Syntax = "glob" | "regex";

/** No path into facts is longer than this, so any later delimiter can only be part of a value. */
const maxSegments = limits.jsonDepth + 1;
/** What a split and an error cost the parser, in characters; and what compiling one character costs, in steps. */
const splitCost = 8;
const errorCost = 64;
const compileSteps = 20;

/** Compiles every way to split `key:value`. Throws a ParseError if none is valid. */
export function parseKeyValue(text: string, delimiter: string, syntax: Syntax, meter: Meter): KeySplit[] {
  const segments = text.split(delimiter, maxSegments + 1).slice(0, -1);
  if (segments.length === 0) {
    throw new ParseError(
      `the key ${excerpt(text)} has no value`,
      0,
      `write ${excerpt(`key${delimiter}*`)} for any value`,
    );
  }
  if (segments[0] === "") throw new ParseError("a key is missing", 0);

  const splits: KeySplit[] = [];
  let firstError: ParseError | undefined;
  let hasValidSplit = false;
  let insideSet = false;
  let start = 0;
  for (const segment of segments) {
    start += segment.length + delimiter.length;
    meter.spend(text.length - start + splitCost);
    // In `os:[a:b` the rest, `b`, is valid, but only because the mistake was taken for a key.
    insideSet ||= syntax === "regex" && segment.lastIndexOf("[") > segment.lastIndexOf("]");
    try {
      splits.push({ segment, value: compileValue(text.slice(start), syntax) });
      hasValidSplit ||= !insideSet;
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      meter.spend(errorCost);
      splits.push({ segment, value: undefined });
      // A rest that starts with the segment `*` was meant as a path, so a later split's error is more helpful.
      const isPath = text.startsWith(`*${delimiter}`, start) && splits.length < segments.length;
      if (!isPath) firstError ??= error.shifted(start);
    }
  }
  if (!hasValidSplit && firstError) throw firstError;
  return splits;
}

function compileValue(source: string, syntax: Syntax): ValuePattern {
  const compile = syntax === "glob" || source === "*" ? compileGlob : compileRegex;
  // Few patterns are ever tested against a map's keys, so the case-sensitive form is compiled on first use.
  let caseSensitive: TextTest | undefined;
  return {
    source,
    testValue: compile(source, "unicode"),
    testKey(key, meter) {
      if (!caseSensitive) {
        meter.spend(source.length * compileSteps);
        caseSensitive = compile(source, "none");
      }
      return caseSensitive(key, meter);
    },
  };
}
