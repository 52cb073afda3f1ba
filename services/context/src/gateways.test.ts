import { expect, test } from "vitest";
import { candidate, rank } from "./gateways.ts";

test("spreads contexts evenly, and moves only those of a gateway that leaves", () => {
  const keys = Array.from({ length: 4000 }, (_, i) => `host-${i}`);
  const place = (away?: string) =>
    keys.map(
      (key) =>
        rank(
          key,
          [..."abcdefgh"].map((name) => candidate(name, name, name !== away)),
        )[0],
    );
  const [before, after] = [place(), place("c")];
  for (const name of "abcdefgh")
    expect(Math.abs(before.filter((chosen) => chosen === name).length - 500)).toBeLessThan(100);
  expect(before.map((chosen, i) => chosen !== after[i])).toEqual(before.map((chosen) => chosen === "c"));
  expect(new Set(after.filter((_, i) => before[i] === "c")).size).toBe(7);
});
