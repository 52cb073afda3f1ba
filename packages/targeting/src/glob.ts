import {
  anyCharacter,
  type CharacterTest,
  characterSet,
  codeAt,
  type Folding,
  oneCharacter,
  type Range,
  unitsOf,
} from "./characters.ts";
import { Meter, type TextTest } from "./meter.ts";

type Part = CharacterTest | "*";

export function hasWildcard(glob: string): boolean {
  return /[*?[]/.test(glob);
}

/** Compiles a glob by the rules of Python's fnmatch, under which every string is a valid glob. */
export function compileGlob(glob: string, folding: Folding): TextTest {
  const characters = [...glob];
  const lastBracket = characters.lastIndexOf("]");
  const parts: Part[] = [];
  for (let at = 0; at < characters.length; at++) {
    const character = characters[at] ?? "";
    const negated = characters[at + 1] === "!";
    const first = at + (negated ? 2 : 1);
    if (character === "*") {
      if (parts.at(-1) !== "*") parts.push("*");
    } else if (character === "?") {
      parts.push(anyCharacter);
    } else if (character === "[" && first < lastBracket) {
      at = characters.indexOf("]", first + 1);
      parts.push(characterSet(rangesOf(characters.slice(first, at)), negated, folding));
    } else {
      parts.push(oneCharacter(codeAt(character, 0), folding));
    }
  }
  return (text, meter) => matchParts(parts, text, meter);
}

/** A glob that tells upper from lower case, for text so short that it needs no budget, such as a file's name. */
export function matcherOf(glob: string): (text: string) => boolean {
  const [test, meter] = [compileGlob(glob, "none"), new Meter(Number.POSITIVE_INFINITY)];
  return (text) => test(text, meter);
}

function rangesOf(characters: readonly string[]): Range[] {
  const ranges: Range[] = [];
  for (let at = 0; at < characters.length; at++) {
    const first = codeAt(characters[at] ?? "", 0);
    if (characters[at + 1] === "-" && at + 2 < characters.length) at += 2;
    ranges.push([first, codeAt(characters[at] ?? "", 0)]);
  }
  return ranges;
}

/**
 * Backtracks only to the latest `*`, since that can match whatever an earlier `*` could. So it takes n*m steps at
 * worst.
 */
function matchParts(parts: readonly Part[], text: string, meter: Meter): boolean {
  let next = 0;
  let at = 0;
  let afterStar = -1;
  let starEnd = 0;
  while (at < text.length) {
    meter.spend(1);
    const part = parts[next];
    const code = codeAt(text, at);
    if (part === "*") {
      afterStar = ++next;
      starEnd = at;
      if (next === parts.length) return true;
    } else if (part?.(code, meter)) {
      next++;
      at += unitsOf(code);
    } else if (afterStar < 0) {
      return false;
    } else {
      next = afterStar;
      starEnd += unitsOf(codeAt(text, starEnd));
      at = starEnd;
    }
  }
  return (parts[next] === "*" ? next + 1 : next) === parts.length;
}
