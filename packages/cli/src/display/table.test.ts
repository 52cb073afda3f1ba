import fc from "fast-check";
import { expect, test } from "vitest";
import { layOutTable } from "./table.ts";
import { cutToWidth, widthOf } from "./text-width.ts";

test.each([
  ["web-1", 5],
  ["東京", 4],
  ["e\u0301", 1],
  ["👩‍👩‍👧", 2],
  ["🇩🇪", 2],
  ["❤️", 2],
  ["한".normalize("NFD"), 2],
  ["a\u200bb", 2],
])("%s takes %i columns", (text, width) => {
  expect(widthOf(text)).toBe(width);
});

test("a cut never splits a character", () => {
  expect([6, 5, 4].map((width) => cutToWidth("東京都", width))).toEqual(["東京都", "東京…", "東…"]);
  expect(cutToWidth("👩‍👩‍👧👩‍👩‍👧", 3)).toBe("👩‍👩‍👧…");
});

test("columns line up after wide characters", () => {
  const rows = [
    ["東京", "a"],
    ["Oslo", "b"],
  ];
  expect(layOutTable(["SITE", "ID"], rows).lines).toEqual(["SITE  ID", "東京  a", "Oslo  b"]);
});

const headings = ["ID", "TIME", "STATE", "LABELS"];
const row = ["web-1.example.com", "2026-01-02T03:04:05Z", "online", "env=prod role=web site=amsterdam"];

test("the widest column is cut first, and ids and times stay whole", () => {
  expect(layOutTable(headings, [row], 62).lines[1]).toBe(
    "web-1.example.com  2026-01-02T03:04:05Z  online  env=prod rol…",
  );
});

test("the last columns are left out if cutting is not enough", () => {
  expect(layOutTable(headings, [row], 40)).toEqual({
    lines: ["ID                 TIME", "web-1.example.com  2026-01-02T03:04:05Z"],
    omitted: ["STATE", "LABELS"],
  });
  expect(layOutTable(headings, [row], 10).lines).toEqual(["ID", "web-1.example.com"]);
});

test("without a width nothing is cut, and one huge cell does not pad the other rows", () => {
  const huge = "x".repeat(100_000);
  const rows = [
    [huge, "a"],
    ["y", "b"],
  ];
  expect(layOutTable(["OS", "ID"], rows).lines).toEqual(["OS  ID", `${huge}  a`, "y   b"]);
});

test("any table fits, and shows every id", () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "東", "e\u0301", "😀", "\n", "\x1b"), maxLength: 60 });
  const rows = fc.array(fc.tuple(text, fc.stringMatching(/^[a-z]{1,20}$/), text, text), { maxLength: 4 });
  fc.assert(
    fc.property(rows, fc.integer({ min: 20, max: 120 }), (rows, width) => {
      const { lines } = layOutTable(["A", "ID", "B", "C"], rows, width);
      expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
      for (const [i, [, id]] of rows.entries()) expect(lines[i + 1]).toContain(id);
    }),
  );
});
