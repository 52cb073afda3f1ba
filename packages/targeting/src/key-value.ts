import { limits } from "@muster/protocol";
import { excerpt, Fault } from "./fault.ts";
import { compileGlob } from "./glob.ts";
import type { Boundary, ValuePattern } from "./key-path.ts";
import type { Meter, TextTest } from "./meter.ts";
import { compileRegex } from "./regex/compile.ts";

export type Syntax = "glob" | "regex";

/** No path into facts is longer than this, so any later delimiter can only be part of a value. */
const maxSegments = limits.jsonDepth + 1;
/** What a boundary and a fault cost the parser, in characters, and what compiling a character costs in steps. */
const boundaryCost = 8;
const faultCost = 64;
const compileSteps = 20;

/** Compiles every reading of `key:value`. Throws a Fault if none makes sense. */
export function parseKeyValue(text: string, delimiter: string, syntax: Syntax, meter: Meter): Boundary[] {
  const segments = text.split(delimiter, maxSegments + 1).slice(0, -1);
  if (segments.length === 0) {
    throw new Fault(`the key ${excerpt(text)} has no value`, 0, `write ${excerpt(`key${delimiter}*`)} for any value`);
  }
  if (segments[0] === "") throw new Fault("a key is missing", 0);

  const boundaries: Boundary[] = [];
  let fault: Fault | undefined;
  let sound = false;
  let insideSet = false;
  let start = 0;
  for (const segment of segments) {
    start += segment.length + delimiter.length;
    meter.spend(text.length - start + boundaryCost);
    // In `os:[a:b` the rest, `b`, is valid, but only because the mistake was taken for a key.
    insideSet ||= syntax === "regex" && segment.lastIndexOf("[") > segment.lastIndexOf("]");
    try {
      boundaries.push({ segment, value: compileValue(text.slice(start), syntax) });
      sound ||= !insideSet;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      meter.spend(faultCost);
      boundaries.push({ segment, value: undefined });
      // A rest that starts with the segment `*` was meant as a path, so a later fault says more.
      const isPath = text.startsWith(`*${delimiter}`, start) && boundaries.length < segments.length;
      if (!isPath) fault ??= error.shifted(start);
    }
  }
  if (!sound && fault) throw fault;
  return boundaries;
}

function compileValue(source: string, syntax: Syntax): ValuePattern {
  const compile = syntax === "glob" || source === "*" ? compileGlob : compileRegex;
  // Few patterns ever meet a map, so the case-sensitive form waits until one does.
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
