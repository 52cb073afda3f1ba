import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { csvField, formatCsv } from "./csv.ts";

test.each(["=1+1", "+1", "-x", "@SUM(A1)", "\tx", " =1", "＝1", "'quoted"])("%j cannot be a formula", (text) => {
  expect(csvField(text)).toBe(`'${text}`);
});

test.each([
  "12.10",
  "007",
  "1.0",
  "1e5",
  "1,000",
  "80%",
  "123456789012",
  "1-2",
  "2026-01-02",
  "12:30",
  "mar-1",
  "true",
])("%j is not converted", (text) => {
  expect(csvField(text)).toBe(`'${text}`);
});

test.each([
  "web-1",
  "Debian",
  "12",
  "22.04",
  "6.1.0-18-amd64",
  "10.0.0.1",
  "a=b c=d",
  "2026-01-02T03:04:05Z",
  "market1",
])("%j stays as it is", (text) => {
  expect(csvField(text)).toBe(text);
});

test("a formula cannot begin where another locale's separator would begin a cell", () => {
  expect(csvField("a;=1\n@b;c")).toBe("a;'=1\n'@b;c");
});

test("a parser reads quotes, commas, lines and every kind of value back", async () => {
  const csv = await formatCsv([['say "hi", twice', "two\nlines", "\x1b[2J", -5, false, null, undefined, ["a"]]]);
  expect(parse(csv)).toEqual([['say "hi", twice', "two\nlines", "\\x1b[2J", "-5", "false", "", "", '["a"]']]);
});

test("only text that is not ASCII gets a byte order mark", async () => {
  expect([await formatCsv([["a"]]), await formatCsv([["東京"]])]).toEqual(["a\r\n", "\ufeff東京\r\n"]);
});
