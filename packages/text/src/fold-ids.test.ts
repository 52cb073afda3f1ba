import fc from "fast-check";
import { expect, test } from "vitest";
import { foldIds } from "./fold-ids.ts";

test.each([
  [Array.from({ length: 40 }, (_, i) => `web-${String(40 - i).padStart(2, "0")}`), "web-[01-40]"],
  [["n9", "n10", "n11", "n13", "db"], "db, n[9-11,13]"],
  [["web1.dc1", "web2.dc1", "web3.dc1"], "web[1-3].dc1"],
  [["a1"], "a1"],
])("folds %j", (ids, folded) => {
  expect(foldIds(ids)).toBe(folded);
});

test("names exactly the ids that it was given", () => {
  const expand = (folded: string) =>
    folded.split(", ").flatMap((family) => {
      const [, before, ranges, after] = /^(.*)\[(.*)\](.*)$/.exec(family) ?? [];
      return (ranges?.split(",") ?? [""]).flatMap((range) => {
        const [first, last = first] = range.split("-");
        return range
          ? Array.from(
              { length: last - first + 1 },
              (_, i) => before + String(Number(first) + i).padStart(first.length, "0") + after,
            )
          : family;
      });
    });
  const ids = fc.uniqueArray(fc.stringMatching(/^[ab]-?[019]{0,3}(\.[ab][12])?$/), {
    minLength: 1,
    maxLength: 40,
    size: "max",
  });
  fc.assert(
    fc.property(ids, (given) => void expect(expand(foldIds(given)).sort()).toEqual(given.toSorted())),
    { seed: 3, numRuns: 300 },
  );
});
