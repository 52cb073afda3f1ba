import { execFileSync } from "node:child_process";
import { parseJobArguments } from "@muster/text";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fromArguments, toArguments } from "./arguments.ts";
import { commandLineOf } from "./command-line.ts";
import { blankDraft } from "./draft.ts";

const parameter = (name: string, type: string, more = {}) => ({ name, type, choices: [], ...more });
const signature = {
  name: "shop.deploy",
  parameters: [
    parameter("first", "text", { positional: true }),
    parameter("words", "words", { positional: true }),
    ...["text", "number", "boolean", "list", "object", "any"].map((type) => parameter(type, type)),
    parameter("state", "text", { choices: ["present"] }),
  ],
};

const text = fc.string({ unit: fc.constantFrom(..."a1 -='\"$`\\\n[]{}:", "true", "present"), maxLength: 4 });
const value = fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null), fc.array(text), fc.record({ key: text }));
const calls = fc.record({
  args: fc.tuple(text.filter(Boolean), fc.array(text, { maxLength: 3 })).map(([first, words]) => [first, ...words]),
  kwargs: fc.dictionary(fc.constantFrom("text", "number", "boolean", "list", "object", "any", "state", "other"), value),
});

test("a stored job comes back from its form with the same arguments", () => {
  const property = fc.property(calls, (call) => {
    expect(toArguments(fromArguments(call, signature), signature)).toEqual(call);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a shell and the command read the command line back as the same arguments", () => {
  const property = fc.property(calls, (call) => {
    const line = commandLineOf("*", signature, { ...blankDraft, ...fromArguments(call, signature) });
    const printed = execFileSync("sh", ["-c", `muster() { printf '%s\\0' "$@"; }; ${line}`], { encoding: "utf8" });
    const [verb, target, name, ...words] = printed.split("\0").slice(0, -1);
    const dashes = words.indexOf("--");
    const literalCount = dashes === -1 ? 0 : words.length - dashes - 1;
    expect([verb, target, name]).toEqual(["run", "*", signature.name]);
    expect(parseJobArguments(name, dashes === -1 ? words : words.toSpliced(dashes, 1), literalCount)).toEqual(call);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("the command line reads a secret from a variable", () => {
  const withSecret = { name: "db.user", parameters: [parameter("password", "text", { secret: true })] };
  expect(commandLineOf("db-1", withSecret, { ...blankDraft, values: { password: "hush" } })).toBe(
    'muster run db-1 db.user password="$PASSWORD"',
  );
});
