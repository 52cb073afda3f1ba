import fc from "fast-check";
import { expect, it } from "vitest";
import { BudgetExceeded, Meter } from "../meter.ts";
import { compileRegex } from "./compile.ts";

const matches = (source: string, text: string) => compileRegex(source, "none")(text, new Meter(1_000_000));

it.each([
  ["a|b", "bc", "cb"],
  ["(?i)é[a-c]", "ÉB", "eb"],
  ["(?i:a)b", "Ab", "AB"],
  ["(?s)a.b", "a\nb", "ab"],
  ["a.b", "a\rb", "a\nb"],
  ["(?m)a$\\n^b", "a\nb", "ab"],
  ["(?x)a#b", "a", "b"],
  ["a$", "a\n", "a\n\n"],
  ["\\Aa\\Z", "a", "a\n"],
  ["(?P<n>a|b)(?P=n)", "bb", "ab"],
  ["(?i)(a)\\1", "aA", "ab"],
  ["(a)?b\\1", "aba", "b"],
  ["(?:(a)|b)*\\1$", "aba", "ab"],
  ["(a)?(?(1)b|c)", "c", "ac"],
  ["a{,2}$", "", "aaa"],
  ["(ab){2,3}$", "abab", "ab"],
  ["a{x}{}", "a{x}{}", "a"],
  ["[]a]", "]", "b"],
  ["[^]a]", "b", "]"],
  ["[\\w-]+$", "a-é", "a.b"],
  ["(?a)\\w", "a", "é"],
  ["\\d\\s", "٣ ", "3a"],
  ["a\\b", "a-", "aé"],
  ["\\-\\_\\@", "-_@", "\\-"],
  ["\\x41\\101\\u0041\\U0001F600\\0\\t", "AAA😀\0\t", "AAA"],
  [".{2}$", "😀😀", "😀"],
  ["(?!db)\\w+(?<=1)$", "web1", "db1"],
  [".*(?<!😀)b", "ab", "😀b"],
  ["a*+[ab]", "aab", "aa"],
  ["(?>a+?)b", "ab", "aab"],
  ["(a*)*b", "aab", "aac"],
  ["a(?#note)+$", "aa", "ab"],
])("%j matches %j and not %j", (source, yes, no) => {
  expect([matches(source, yes), matches(source, no)]).toEqual([true, false]);
});

it.each([
  ["a**", "two repeats", 2],
  ["^*", "nothing to repeat", 1],
  ["a{2,1}", "minimum count", 1],
  ["a{99999999999}", "too large", 1],
  ["a(b", "unclosed", 1],
  ["a)", "unmatched", 1],
  ["[]", "unclosed", 0],
  ["[z-a]", "bad range", 1],
  ["[\\d-x]", "bad range", 1],
  ["a\\", "backslash", 1],
  ["\\p{L}", "bad escape", 0],
  ["\\N{DASH}", "unsupported", 0],
  ["\\400", "out of range", 0],
  ["\\1", "unknown group", 0],
  ["(a\\1)", "from inside it", 2],
  ["(?P<1>a)", "bad group name", 0],
  ["(?P<n>a)(?P<n>b)", "second group", 8],
  ["(?<n>a)", "unknown kind of group", 0],
  ["(?<=a+)", "not fixed", 0],
  ["a(?i)", "not at its start", 1],
  ["(?L)", "unknown flag", 0],
  ["(?i-i:a)", "contradict", 0],
  ["(a)(?(1)a|b|c)", "two branches", 11],
])("refuses %j", (source, cause, index) => {
  expect(() => compileRegex(source, "none")).toThrow(
    expect.objectContaining({ message: expect.stringContaining(cause), index }),
  );
});

it.each(["(a+)+b", "(){4000000000}", "(?=(a|a)*b)"])("charges %j to the meter", (source) => {
  expect(() => matches(source, "a".repeat(100))).toThrow(BudgetExceeded);
});

it("agrees with RegExp where the dialects are the same", () => {
  const { source } = fc.letrec<{ source: string }>((tie) => ({
    source: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom("a", "b", ".", "[^a]", "a*", ".+", "b??", "$"),
      fc.tuple(tie("source"), fc.constantFrom("", "", "|"), tie("source")).map((parts) => parts.join("")),
      fc
        .tuple(tie("source"), fc.constantFrom("", "*", "+?", "{2}", "{1,2}"))
        .map(([body, count]) => `(${body})${count}`),
      fc.tuple(fc.constantFrom("=", "!"), tie("source")).map(([kind, body]) => `(?${kind}${body})`),
    ),
  }));
  fc.assert(
    fc.property(
      source,
      fc.string({ unit: fc.constantFrom("a", "b"), maxLength: 5 }),
      (pattern, text) => matches(pattern, text) === new RegExp(pattern, "y").test(text),
    ),
    { seed: 1, numRuns: 3000 },
  );
});
