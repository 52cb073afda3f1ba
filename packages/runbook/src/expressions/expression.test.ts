// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are templates
import { expect, test } from "vitest";
import { Expression } from "./expression.ts";
import { Template } from "./template.ts";

const evaluate = (text: string, facts = {}) =>
  new Expression(text).evaluate({ params: {}, member: { facts }, steps: {} });

test("whole numbers and others compare, and lists and maps come back as JSON", () => {
  expect(evaluate("member.facts.a + 1 > 1.5 && member.facts.b < 1", { a: 1, b: 0.5 })).toBe(true);
  expect(evaluate("{'a': [1, 'b'.upperAscii(), null]}")).toEqual({ a: [1, "B", null] });
});

test("a member's facts are never taken for a message", () => {
  expect(evaluate("member.facts.a.b", { a: { $typeName: "google.protobuf.Any", b: 1 } })).toBe(1);
});

test("loops stop at the limit, even where CEL would pass over an error", () => {
  const list = Array.from({ length: 200 }, (_, i) => i);
  expect(evaluate("member.facts.list.all(a, a >= 0)", { list })).toBe(true);
  const nested = "member.facts.list.all(a, member.facts.list.all(b, member.facts.list.all(c, c >= 0))) || true";
  expect(() => evaluate(nested, { list })).toThrow("limit of 10000 iterations");
});

test("a missing key is an error that names it", () => {
  expect(() => evaluate("member.facts.os")).toThrow("cannot evaluate member.facts.os: field not found: os");
});

test("a template ends at the first }} that is not the expression's own", () => {
  const template = new Template(`a\${{ "}}" + {'k': {'l': 'm'}}.k.l }}b\${{ '\${{' }}`);
  const text = template.text((expression) => ({ text: expression.evaluate({ params: {}, member: {}, steps: {} }) }));
  expect(text).toBe("a}}mb${{");
});

test.each([
  ["2 * 1.5 + 1 - 0.5 / 2", 3.75],
  ["'a b c'.replace(' ', '_') + 'a b c'.replace(' ', '', 1) + 'ab'.replace('', '-')", "a_b_cab c-a-b-"],
  ["member.facts.text.split(' ').map(word, word + '!').filter(word, word.matches('^a')).join(', ').size()", 11_998],
  ["member.facts.text.replace(' ', '').size()", 3000],
  ["strings.quote('a')", '"a"'],
])("%s is %j", (text, value) => {
  expect(evaluate(text, { text: "a ".repeat(3000) })).toBe(value);
});

test.each([
  `['${"a".repeat(32)}']${".map(x, x.replace('a', x))".repeat(3)}[0].size()`,
  `['a']${".map(x, x + x)".repeat(60)}`,
  `[1]${".map(x, [x, x])".repeat(60)}`,
  `[[1]]${".map(x, x + x)".repeat(60)}.size() > 0 || true`,
  "member.facts.text.split('').join(member.facts.text)",
  "member.facts.text.matches(member.facts.text)",
  "member.facts.text.substring(0, 5000).split('').all(a, member.facts.text.size() > 0)",
])("stops at the limit on size in %s", (text) => {
  expect(() => evaluate(text, { text: "a".repeat(60_000) })).toThrow("the limit of 1000000 characters and items");
});
