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
