import fc from "fast-check";
import { expect, it } from "vitest";
import { compileGlob } from "./glob.ts";
import { Meter } from "./meter.ts";

const matches = (glob: string, text: string) => compileGlob(glob, "none")(text, new Meter(100_000));

it.each([
  ["a*", "a.b/c\n", "ba"],
  ["a?c", "a/c", "ac"],
  ["?", "😀", "ab"],
  ["[!a]", "b", "a"],
  ["[^a]", "^", "b"],
  ["[]a]", "]", "b"],
  ["[!]]", "a", "]"],
  ["[a-]", "-", "b"],
  ["[a-c-e]", "-", "d"],
  ["[z-ab]", "b", "z"],
  ["[a", "[a", "a"],
  ["[!]", "[!]", "a"],
  ["{a,b}", "{a,b}", "a"],
  ["\\*", "\\x", "*"],
])("%j matches %j and not %j", (glob, yes, no) => {
  expect([matches(glob, yes), matches(glob, no)]).toEqual([true, false]);
});

it("takes no longer for having many stars", () => {
  expect(matches(`${"*a".repeat(100)}b`, "a".repeat(5000))).toBe(false);
});

it("agrees with the equivalent RegExp", () => {
  const strings = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(strings("a", "b", "*", "?", "[ab]", "[!a]"), strings("a", "b", "c"), (glob, text) => {
      const source = glob.replaceAll("?", ".").replaceAll("*", ".*").replaceAll("!", "^");
      return matches(glob, text) === new RegExp(`^${source}$`).test(text);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
