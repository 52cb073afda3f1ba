import { type CharacterTest, codeAt, stepBack, unicodeSteps } from "../characters.ts";
import type { Flags } from "./flags.ts";
import type { PositionTest } from "./tree.ts";

/** Defines a class by its two meanings in Python: ASCII under `(?a)`, and Unicode otherwise. */
function defineClass(ascii: RegExp, unicode: RegExp): (flags: Flags) => CharacterTest {
  const table = (members: RegExp) => Array.from({ length: 0x80 }, (_, code) => members.test(String.fromCharCode(code)));
  const asciiTable = table(ascii);
  const unicodeTable = table(unicode);
  return (flags) => {
    if (flags.includes("a")) return (code) => code < 0x80 && asciiTable[code] === true;
    return (code, meter) => {
      if (code < 0x80) return unicodeTable[code] === true;
      meter.spend(unicodeSteps);
      return unicode.test(String.fromCodePoint(code));
    };
  };
}

const word = defineClass(/\w/, /[\p{L}\p{N}_]/u);
const classes = new Map([
  ["d", defineClass(/\d/, /\p{Nd}/u)],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts these four separators as white space
  ["s", defineClass(/\s/, /[\p{White_Space}\x1c-\x1f]/u)],
  ["w", word],
]);

/** What `\d`, `\D` and their like stand for, given the letter. */
export function namedClass(letter: string, flags: Flags): CharacterTest | undefined {
  const test = classes.get(letter.toLowerCase())?.(flags);
  if (!test || classes.has(letter)) return test;
  return (code, meter) => !test(code, meter);
}

const atStart: PositionTest = (_, index) => index === 0;
const atEnd: PositionTest = (text, index) => index === text.length;

/** What `^`, `$` or the letter of `\A`, `\Z`, `\b` or `\B` stands for. */
export function namedAnchor(name: string, flags: Flags): PositionTest | undefined {
  const multiline = flags.includes("m");
  switch (name) {
    case "A":
      return atStart;
    case "Z":
      return atEnd;
    case "^":
      return multiline ? (text, index) => index === 0 || text[index - 1] === "\n" : atStart;
    case "$":
      return (text, index) =>
        index === text.length || (text[index] === "\n" && (multiline || index === text.length - 1));
    case "b":
    case "B":
      return wordBoundary(word(flags), name === "b");
    default:
      return undefined;
  }
}

function wordBoundary(isWord: CharacterTest, wanted: boolean): PositionTest {
  return (text, index, meter) => {
    meter.spend(2);
    const before = index > 0 && isWord(codeAt(text, stepBack(text, index)), meter);
    const after = index < text.length && isWord(codeAt(text, index), meter);
    return text !== "" && (before !== after) === wanted;
  };
}
