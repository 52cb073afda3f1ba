import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readJsonFile, readTextFile } from "./input-files.ts";

function saved(content: string | Buffer): string {
  const folder = mkdtempSync(join(tmpdir(), "muster-input-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "file"), content);
  return join(folder, "file");
}

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");

test.each([
  ["UTF-8", "é\n😀\n"],
  ["a BOM and CRLF", "\uFEFFé\r\n😀\r\n"],
  ["CR alone", "é\r😀\r"],
  ["UTF-16LE", utf16("é\r\n😀\r\n")],
  ["UTF-16BE", utf16("é\r\n😀\r\n").swap16()],
])("reads %s", (_, content) => {
  expect(readTextFile(saved(content))).toBe("é\n😀\n");
});

test.each(["a\uFFFDb", utf16("a\uFFFDb"), utf16("a\uFFFDb").swap16()])(
  "reads a file that spells out U+FFFD: %#",
  (content) => {
    expect(readTextFile(saved(content))).toBe("a\uFFFDb");
  },
);

test.each([
  ["Latin-1", Buffer.from("café", "latin1")],
  ["UTF-16 that is cut short", utf16("ab").subarray(0, -1)],
  ["half of a surrogate pair", utf16("a\uD800b")],
])("refuses %s", (_, content) => {
  expect(() => readTextFile(saved(content))).toThrow("save it as UTF-8");
});

test.each([
  ['{\n"a": 1,\n}', 3],
  ['{\n// no\n"a": 1}', 2],
  ['{\n\n"token": s3cr3t\n}', 3],
  ['{\n"a": "s3cr3t\n}', 2],
  ['{\r\n"a": 1\r\n\r\n', 2],
  ["{}\n{}", 2],
  ["", 1],
  ["[".repeat(200_000), 1],
])("names the line of a JSON error, and quotes nothing: %#", (text, line) => {
  const path = saved(text);
  const problem = "it is not valid JSON, which has no comments, trailing commas or bare words";
  expect(() => readJsonFile(path)).toThrow(`cannot read ${path}, line ${line}: ${problem}`);
});
