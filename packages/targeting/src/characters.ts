import type { Meter } from "./meter.ts";

/** Tests one code point. The caller charges the meter one step, and the test charges for any further work. */
export type CharacterTest = (code: number, meter: Meter) => boolean;

/** The first and last code point. */
export type Range = readonly [number, number];

/** Which letters match in either case. */
export type Folding = "none" | "ascii" | "unicode";

/** What a look-up in Unicode's tables costs. */
export const unicodeSteps = 16;

export const anyCharacter: CharacterTest = () => true;

export function codeAt(text: string, index: number): number {
  return text.codePointAt(index) ?? -1;
}

/** How many UTF-16 units a code point takes. */
export function unitsOf(code: number): number {
  return code > 0xffff ? 2 : 1;
}

/** Where the code point that ends at `index` starts. */
export function stepBack(text: string, index: number): number {
  return index >= 2 && codeAt(text, index - 2) > 0xffff ? index - 2 : index - 1;
}

function upper(code: number, folding: Folding): number {
  if (code < 0x80 || folding !== "unicode") return code >= 0x61 && code <= 0x7a ? code - 0x20 : code;
  const mapped = String.fromCodePoint(code).toUpperCase();
  // A letter that becomes several, as ß does, has no upper case that one character can match.
  return mapped.length === unitsOf(code) ? codeAt(mapped, 0) : code;
}

/** The one code point that stands for all cases of a letter. */
export function fold(code: number, folding: Folding, meter?: Meter): number {
  if (folding === "none") return code;
  if (code < 0x80 || folding === "ascii") return code >= 0x41 && code <= 0x5a ? code + 0x20 : code;
  meter?.spend(unicodeSteps);
  return codeAt(String.fromCodePoint(upper(code, folding)).toLowerCase(), 0);
}

/** Shared between patterns, which keeps a target of thousands of them small and quick to compile. */
const asciiTests: Record<Folding, CharacterTest[]> = { none: [], ascii: [], unicode: [] };

export function oneCharacter(wanted: number, folding: Folding): CharacterTest {
  if (wanted >= 0x80) return characterTest(wanted, folding);
  const tests = asciiTests[folding];
  tests[wanted] ??= characterTest(wanted, folding);
  return tests[wanted];
}

function characterTest(wanted: number, folding: Folding): CharacterTest {
  if (folding === "none") return (code) => code === wanted;
  const folded = fold(wanted, folding);
  return (code, meter) => code === wanted || fold(code, folding, meter) === folded;
}

/** A set in square brackets, made of ranges and of classes such as `\d`. */
export function characterSet(
  items: readonly (Range | CharacterTest)[],
  negated: boolean,
  folding: Folding,
): CharacterTest {
  const ranges = items.filter((item) => typeof item !== "function");
  const classes = items.filter((item) => typeof item === "function");
  const inRange = (code: number) => ranges.some((range) => code >= range[0] && code <= range[1]);
  return (code, meter) => {
    meter.spend(items.length + 1);
    if (inRange(code) || classes.some((test) => test(code, meter))) return !negated;
    if (folding === "none") return negated;
    meter.spend(2 * ranges.length);
    const folded = fold(code, folding, meter);
    return (inRange(folded) || inRange(upper(folded, folding))) !== negated;
  };
}
