import { limits } from "@muster/protocol";
import { anyCharacter, type CharacterTest, codeAt, oneCharacter } from "../characters.ts";
import { Captures } from "./captures.ts";
import { namedAnchor } from "./classes.ts";
import { Cursor, regexError } from "./cursor.ts";
import { readEscape, readSet } from "./escapes.ts";
import { changeFlags, type Flags, foldingOf } from "./flags.ts";
import { type Tree, widthOf } from "./tree.ts";

interface Scope {
  readonly cursor: Cursor;
  readonly captures: Captures;
  readonly flags: Flags;
  readonly depth: number;
}

const empty: Tree = { kind: "sequence", items: [] };
const notNewline: CharacterTest = (code) => code !== 0x0a;
const maxRepeatCount = 2 ** 32 - 2;

/** Parses Python's dialect. Throws a ParseError. */
export function parseRegex(source: string, initialFlags: Flags): { tree: Tree; groups: number } {
  const cursor = new Cursor(source);
  const captures = new Captures();
  let flags = initialFlags;
  for (;;) {
    const leading = cursor.take(/\(\?(?:([a-zA-Z]+)|#[^)]*)\)/y);
    if (!leading) break;
    flags = changeFlags(flags, leading[1] ?? "", "", leading.index);
  }
  const tree = readChoice({ cursor, captures, flags, depth: 0 });
  if (cursor.peek() !== "") throw regexError('an unmatched ")"', cursor.at);
  return { tree, groups: captures.count };
}

function readChoice(scope: Scope): Tree {
  const first = readSequence(scope);
  const items = [first];
  while (scope.cursor.skip("|")) items.push(readSequence(scope));
  return items.length === 1 ? first : { kind: "choice", items };
}

function readSequence(scope: Scope): Tree {
  const { cursor } = scope;
  const items: Tree[] = [];
  let repeated = false;
  for (let next = cursor.peek(); next !== "" && next !== "|" && next !== ")"; next = cursor.peek()) {
    const start = cursor.at;
    if (next === "(" && cursor.take(/\(\?#[^)]*\)/y)) continue;
    if (next === "#" && scope.flags.includes("x") && cursor.take(/.*/y)) continue;
    const counts = readCounts(cursor);
    if (counts) {
      const body = items.pop();
      if (repeated) throw regexError("two repeats in a row", start);
      if (!body || body.kind === "anchor") {
        throw regexError("nothing to repeat", start, next === "*" ? 'write ".*" for any text' : undefined);
      }
      const lazy = cursor.skip("?");
      const repeat: Tree = { kind: "repeat", ...counts, lazy, body };
      items.push(!lazy && cursor.skip("+") ? { kind: "atomic", body: repeat } : repeat);
    } else {
      items.push(readItem(scope));
    }
    repeated = counts !== undefined;
  }
  return { kind: "sequence", items };
}

function readCounts(cursor: Cursor): { min: number; max: number } | undefined {
  if (cursor.skip("*")) return { min: 0, max: Infinity };
  if (cursor.skip("+")) return { min: 1, max: Infinity };
  if (cursor.skip("?")) return { min: 0, max: 1 };
  // A brace that starts no count is an ordinary character.
  const braces = cursor.peek() === "{" && cursor.take(/\{(?!\})(\d*)(?:,(\d*))?\}/y);
  if (!braces) return undefined;
  const [, minText = "", maxText = minText] = braces;
  const counts = { min: Number(minText), max: maxText === "" ? Infinity : Number(maxText) };
  if (Math.max(counts.min, Number(maxText)) > maxRepeatCount) throw regexError("too large a count", braces.index);
  if (counts.min > counts.max) throw regexError("a minimum count above its maximum", braces.index);
  return counts;
}

function readItem(scope: Scope): Tree {
  const { cursor, captures, flags } = scope;
  const start = cursor.at;
  const next = cursor.next();
  if (next === "(") return readGroup({ ...scope, depth: scope.depth + 1 }, start);
  if (next === "[") return { kind: "character", test: readSet(cursor, flags) };
  if (next === ".") return { kind: "character", test: flags.includes("s") ? anyCharacter : notNewline };
  const escaped = next === "\\";
  const anchorName = escaped ? cursor.take(/[AZbB]/y)?.[0] : "^$".includes(next) && next;
  const anchor = anchorName && namedAnchor(anchorName, flags);
  if (anchor) return { kind: "anchor", test: anchor };
  // Three octal digits are a character, and any other number is a group.
  const number = escaped && cursor.take(/(?![0-7]{3})[1-9]\d?/y);
  if (number) return captures.reference(Number(number[0]), flags, start);
  const item = escaped ? readEscape(cursor, flags) : codeAt(next, 0);
  return { kind: "character", test: typeof item === "number" ? oneCharacter(item, foldingOf(flags)) : item };
}

function readGroup(scope: Scope, start: number): Tree {
  if (scope.depth > limits.targetDepth) {
    throw regexError(`groups nested deeper than the limit of ${limits.targetDepth}`, start);
  }
  const { cursor, captures } = scope;
  const group = cursor.skip("?")
    ? readExtension(scope, start)
    : captures.define(undefined, start, () => readChoice(scope));
  if (!cursor.skip(")")) throw regexError('an unclosed "("', start);
  return group;
}

/** Reads what follows `(?`, up to its `)`. */
function readExtension(scope: Scope, start: number): Tree {
  const { cursor, captures, flags } = scope;
  if (cursor.skip(":")) return readChoice(scope);
  if (cursor.skip(">")) return { kind: "atomic", body: readChoice(scope) };
  const named = cursor.take(/P<([^>]*)>/y);
  if (named) return captures.define(named[1], start, () => readChoice(scope));
  const reference = cursor.take(/P=([^)]*)/y);
  if (reference) return captures.reference(reference[1] ?? "", flags, start);
  const look = cursor.take(/(<?)([=!])/y);
  if (look) {
    const body = readChoice(scope);
    const back = look[1] ? widthOf(body) : 0;
    if (back === undefined) throw regexError("a look-behind whose length is not fixed", start);
    return { kind: "look", back, negated: look[2] === "!", body };
  }
  const condition = cursor.take(/\((?:(\d+)|([^)]*))\)/y);
  if (condition) {
    const group = captures.numberOf(condition[2] ?? Number(condition[1]), start);
    const yes = readSequence(scope);
    const no = cursor.skip("|") ? readSequence(scope) : empty;
    if (cursor.peek() === "|") throw regexError("a condition with more than two branches", cursor.at);
    return { kind: "condition", group, yes, no };
  }
  const scoped = cursor.take(/([a-zA-Z]*)(?:-([a-zA-Z]+))?:/y);
  if (scoped) return readChoice({ ...scope, flags: changeFlags(flags, scoped[1] ?? "", scoped[2] ?? "", start) });
  if (cursor.take(/[a-zA-Z]+\)/y)) {
    throw regexError("flags that are not at its start", start, "write (?i:...) to set a flag for one part");
  }
  const hint = cursor.peek() === "<" ? "a named group is written (?P<name>...)" : undefined;
  throw regexError("an unknown kind of group", start, hint);
}
