import { expect, test } from "vitest";
import { parseJobArguments } from "./job-arguments.ts";

test.each([
  [
    "f",
    ["a", "mode=0755", "v=1.10", "on=no", "e=", "x=a=b\nc"],
    0,
    ["a"],
    { mode: "0755", v: "1.10", on: "no", e: "", x: "a=b\nc" },
  ],
  ["f", ['list:=[1,"12345678901234567890"]', "n:=null"], 0, [], { list: [1, "12345678901234567890"], n: null }],
  ["f", ["a b=c", "/x=y", "=z", "--opt=1"], 0, ["a b=c", "/x=y", "=z", "--opt=1"], {}],
  ["f", ["a=1", "b=2"], 1, ["b=2"], { a: "1" }],
  ["cmd.run", ["A=1 env", "shell=bash"], 0, ["A=1 env"], { shell: "bash" }],
  ["test.echo", ["a:=1"], 0, ["a:=1"], {}],
])("sorts the words of %s %j", (name, words, literal, args, kwargs) => {
  expect(parseJobArguments(name, words, literal)).toEqual({ args, kwargs });
});

test.each([
  [["a=1", "a:=2"], "given twice"],
  [["a:={"], "is not JSON"],
  [["a:=[9007199254740993]"], "too large to arrive exactly"],
  [["a:=1e999"], "too large to arrive exactly"],
])("refuses %j", (words, message) => {
  expect(() => parseJobArguments("f", words, 0)).toThrow(message);
});
