import { expect, test } from "vitest";
import { oneCharacter } from "./characters.ts";
import { Meter } from "./meter.ts";

test("patterns share the test of an ASCII character, but only under the same folding", () => {
  const [lower, upper] = [0x61, 0x41];
  expect(oneCharacter(lower, "none")).toBe(oneCharacter(lower, "none"));
  expect(oneCharacter(lower, "none")(upper, new Meter(100))).toBe(false);
  expect(oneCharacter(lower, "ascii")(upper, new Meter(100))).toBe(true);
});
