import { limits } from "@muster/protocol";
import { ParseError } from "./parse-error.ts";

export interface Token {
  readonly kind: "(" | ")" | "and" | "or" | "not" | "term" | "end";
  readonly text: string;
  readonly index: number;
}

export interface Prefix {
  /** Empty for a glob on the id. */
  readonly letter: string;
  readonly delimiter: string;
  readonly length: number;
}

/** The `G@` or `G%@` of a term. */
export function prefixOf(term: string): Prefix {
  const found = /^(?:[CGPIJ](\S)|[A-Z])@/u.exec(term);
  return { letter: found ? term.charAt(0) : "", delimiter: found?.[1] ?? ":", length: found?.[0].length ?? 0 };
}

/** The token at or after `from`. Throws a ParseError. */
export function scan(text: string, from: number): Token {
  const index = search(/\S/g, text, from);
  const first = text[index];
  if (first === undefined) return { kind: "end", text: "", index };
  if (first === "(" || first === ")") return { kind: first, text: first, index };
  // An operator in the wrong case ends at a parenthesis too, or `NOT(a)` would pass for a glob.
  const operator = /^(?:and|or|not)(?![^\s()])/i.exec(text.slice(index, index + 4))?.[0];
  if (operator === "and" || operator === "or" || operator === "not") return { kind: operator, text: operator, index };
  return { kind: "term", text: operator ?? text.slice(index, termEnd(text, index)), index };
}

/** The characters that matter in finding a term's end. A parenthesis in a set, or an escaped one, does not count. */
const significantCharacters = { list: /[\s()]/g, glob: /[\s()[]/g, regex: /[\s()[\\]/g };
const sets = { glob: /\[(?:!|(?!!))\S[^\s\]]*\]/y, regex: /\[(?:\^|(?!\^))(?:\\\S|[^\s\\])(?:\\\S|[^\s\\\]])*\]/y };

/** A term ends at white space, or at a `)` that it did not open. */
function termEnd(text: string, start: number): number {
  const { letter, length } = prefixOf(text.slice(start, start + 4));
  const syntax = /[EPJ]/.test(letter) ? "regex" : "glob";
  const marks = significantCharacters[letter === "L" ? "list" : syntax];
  const opened: number[] = [];
  let setsClose = true;
  let at = search(marks, text, start + length);
  for (; at < text.length; at = search(marks, text, at + 1)) {
    const mark = text[at];
    // Once past the limit the term will be refused, and the rest of it is not worth reading.
    if (letter !== "L" && at - start - length > limits.patternLength) return at;
    if (mark === "(") {
      opened.push(at);
    } else if (mark === ")") {
      if (opened.pop() === undefined) break;
    } else if (mark === "\\") {
      if (/\S/.test(text.charAt(at + 1))) at++;
    } else if (mark === "[") {
      // If one `[` finds no `]`, neither will the next, and looking again would take quadratic time.
      sets[syntax].lastIndex = at;
      setsClose &&= sets[syntax].test(text);
      if (setsClose) at = sets[syntax].lastIndex - 1;
    } else {
      break;
    }
  }
  if (opened[0] !== undefined) {
    const literal = syntax === "regex" ? "\\(" : "[(]";
    throw new ParseError(
      'unclosed "(" in a term',
      opened[0],
      `a term ends at white space, and ${literal} is a plain "("`,
    );
  }
  return at;
}

function search(global: RegExp, text: string, from: number): number {
  global.lastIndex = from;
  return global.exec(text)?.index ?? text.length;
}
