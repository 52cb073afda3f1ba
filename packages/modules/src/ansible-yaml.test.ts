import { expect, test } from "vitest";
import { parseYaml } from "./ansible-yaml.ts";

test.each([
  ['a:\n  b: "one\n  two"', "one two"],
  ["a:\n  b: 'one\ntwo\nthree'", "one two three"],
  ["a:\n  b: [1,\n  2]", ["1", "2"]],
  ["a:\n  b: {c: [1,\n2], d: 3}", { c: ["1", "2"], d: "3" }],
])("reads a value that continues without an indent: %j", (text, value) => {
  expect(parseYaml(text)).toEqual({ a: { b: value } });
});

test.each([
  ["a:\n    b: [1]\n  c: 2", "BAD_INDENT"],
  ['a: "one"#comment', "MISSING_CHAR"],
  ['a: "never closed', "MISSING_CHAR"],
])("does not repair any other mistake: %j", (text, code) => {
  expect(() => parseYaml(text)).toThrow(expect.objectContaining({ code }));
});
