import { limits, MusterError } from "@muster/protocol";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseTarget } from "./index.ts";

function parse(text: string, groups: Record<string, string> = {}) {
  return parseTarget(text, new Map(Object.entries(groups)));
}

function refusal(text: string, groups: Record<string, string> = {}): string {
  try {
    parse(text, groups);
  } catch (error) {
    expect(error).toBeInstanceOf(MusterError);
    expect(error).toMatchObject({ code: "INVALID_ARGUMENT" });
    return (error as MusterError).message;
  }
  throw new Error("the target was accepted");
}

const chain = (count: number, term: string, operator = "or") => Array(count).fill(term).join(` ${operator} `);

describe("a malformed target", () => {
  it.each([
    ["", 'a term is missing at position 1; "*" selects every member'],
    ["and a", 'a term is missing before "and" at position 1'],
    ["a or", 'a term is missing after "or" at position 3'],
    ["a and or b", 'a term is missing before "or" at position 7'],
    ["(a or)", 'a term is missing before ")" at position 6'],
    ["a b", 'an operator is missing before "b" at position 3; join terms with "and" or "or"'],
    ["(a)(b)", 'an operator is missing before "(" at position 4'],
    ["😀 b", "at position 3"],
    ["a AND b", 'unknown operator "AND" at position 3; write "and" in lower case'],
    ["NOT(a)", 'unknown operator "NOT" at position 1'],
    ["a || b", 'unknown operator "||" at position 3; write "or"'],
    ["L@a, b", "at position 6; a list is written L@a,b with no spaces"],
    ["a)", 'unmatched ")" at position 2'],
    [")", 'unmatched ")" at position 1'],
    ["a or (b", 'unclosed "(" at position 6'],
    ["not web*(", 'unclosed "(" in a term at position 9'],
    ["not ()", "empty parentheses at position 5"],
    ["not X@a", 'unknown kind of term "X@" at position 5'],
    ["not E@", '"E@" has nothing after it at position 5'],
    ["not N@", '"N@" has nothing after it at position 5'],
    ["L@,", "names no id at position 3"],
    ["G@os", 'the key "os" has no value at position 3; write "key:*"'],
    ["G%@os:x", 'has no value at position 4; write "key%*"'],
    ["G@:x", "a key is missing at position 3"],
    ["a or E@*b", 'nothing to repeat at position 8; write ".*" for any text'],
    ["P@os:(?:ubuntu", 'unclosed "(" in a term at position 6'],
    ["P@os:[a:b", 'unclosed "[" at position 6'],
    ["P@site:*:+", "nothing to repeat at position 10"],
    [`P@a:${"*:".repeat(30)}+`, "nothing to repeat"],
    ["S@10.0.0.0/33", 'bad prefix length or mask "33" at position 12'],
    ["N@nosuch", 'unknown group "nosuch" at position 1'],
  ])("%j is refused with its cause and position", (text, message) => {
    expect(refusal(text)).toContain(message);
  });

  it("names the group that holds the firstError", () => {
    expect(refusal("N@a", { a: "x or N@b", b: "y and" })).toContain('at position 3 of group "b"');
    expect(refusal("N@a", { a: "x or N@b", b: "N@a" })).toContain(
      '"a" refers back to itself at position 1 of group "b"',
    );
    expect(refusal("N@A", { a: "x" })).toContain("unknown group");
  });

  it("cannot borrow a parenthesis from a group", () => {
    expect(refusal("(N@a", { a: "x)" })).toContain('unmatched ")" at position 2 of group "a"');
  });

  it("is echoed only in part, and without control characters", () => {
    const message = refusal(`a \x1b[2J${"b".repeat(4000)}`);
    expect(message.length).toBeLessThan(200);
    expect(message).not.toContain("\x1b");
  });

  it("fails in no other way, whatever the text", () => {
    const pieces = fc.constantFrom(
      ..."()[]\\*?:@,{}|^/ \n",
      "and ",
      "not ",
      "G@",
      "P@",
      "E@",
      "S@",
      "L@",
      "(?",
      "a",
      "1",
    );
    fc.assert(
      fc.property(fc.string({ unit: pieces }), (text) => {
        try {
          parse(text);
        } catch {
          expect(refusal(text)).toMatch(/^invalid target: .* at position \d+.*$/);
        }
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe("limits", () => {
  const { targetDepth, targetLength, targetTerms, patternLength } = limits;
  const nested = (depth: number, inner = "a") => `${"(".repeat(depth)}${inner}${")".repeat(depth)}`;

  it.each<[string, number, (size: number) => string]>([
    ["length", targetLength, (size) => "L@".padEnd(size, "a,")],
    ["parentheses", targetDepth, nested],
    ["not", targetDepth, (size) => `${"not ".repeat(size)}a`],
    ["terms joined by or", targetTerms, (size) => chain(size, "a*")],
    ["terms joined by and", targetTerms, (size) => chain(size, "a*", "and")],
    ["a glob", patternLength, (size) => "[".repeat(size)],
    ["an expression", patternLength, (size) => "E@".padEnd(size + 2, "a|")],
    ["an expression's groups", targetDepth, (size) => `E@${nested(size)}`],
  ])("allows %s up to %i and no further", (_, limit, make) => {
    parse(make(limit));
    expect(refusal(make(limit + 1))).toContain(`limit of ${limit}`);
  });

  it("counts a group's depth wherever it is used", () => {
    const groups = { deep: nested(targetDepth - 1) };
    parse("N@deep", groups);
    expect(refusal("(N@deep)", groups)).toContain(`limit of ${targetDepth}`);
    expect(refusal("N@deep or (N@deep)", groups)).toContain(`limit of ${targetDepth} at position 12`);
  });

  it("refuses groups that double at every level, or chain without end", () => {
    const levels = (count: number, uses: number) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [`g${n}`, n ? chain(uses, `N@g${n - 1}`) : "a"]));
    expect(refusal("N@g59", levels(60, 2))).toContain(`limit of ${targetTerms}`);
    expect(refusal("N@g19999", levels(20_000, 1))).toContain(`limit of ${targetDepth}`);
  });

  it("refuses patterns whose readings are together too much to compile", () => {
    expect(refusal(chain(100, `G@${"a:".repeat(2000)}`))).toContain("the patterns together go past the limit");
  });
});

describe("what a target reports", () => {
  const groups = { outer: "N@inner or L@b,c", inner: "L@a,b and G@os:x", unused: "L@z" };

  it("looks through groups", () => {
    expect(parse("N@outer and not L@c,d or N@inner", groups)).toMatchObject({
      usesFacts: true,
      listedIds: ["a", "b", "c", "d"],
      groups: ["outer", "inner"],
    });
  });

  it("uses facts only for G@, P@ and S@", () => {
    expect(parse("a or E@a or L@a or I@a:b or J@a:b").usesFacts).toBe(false);
    for (const text of ["G@a:b", "not P@a:b", "S@::1"]) expect(parse(text).usesFacts).toBe(true);
  });

  it.each([
    ["web1,web2", ["web1,web2"]],
    ["a or L@a,b,,b or a", ["a", "b"]],
    ["web* and L@a,b not c", ["a", "b"]],
    ["L@a,b and b", ["b"]],
    ["N@outer", ["a", "b", "c"]],
    ["a or b*", undefined],
    ["not a", undefined],
    ["E@a", undefined],
  ])("confines %j to %j", (text, ids) => {
    expect(parse(text, groups).onlyIds).toEqual(ids);
  });
});
