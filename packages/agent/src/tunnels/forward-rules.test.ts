import { expect, test } from "vitest";
import { forwardRules } from "./forward-rules.ts";

test.each([
  [[], "localhost", 22, true],
  [[], "127.0.0.53", 53, true],
  [[], "::1", 22, true],
  [[], "127.0.0.1.example", 22, false],
  [[], "0.0.0.0", 22, false],
  [[], "192.0.2.1", 22, false],
  [["db:5432"], "DB", 5432, true],
  [["db:5432"], "db", 22, false],
  [["db"], "db", 22, true],
  [["*.internal:*"], "a.internal", 1, true],
  [["*.internal"], "a.internal.example", 1, false],
  [["*a*"], "2001:db8::a", 1, false],
  [["192.0.2.0/24"], "192.0.2.9", 1, true],
  [["192.0.2.0/24"], "192.0.2.9.example", 1, false],
  [["192.0.2.1"], "192.0.2.2", 1, false],
  [["[2001:db8::/32]:22"], "2001:db8::1", 22, true],
  [["[2001:db8::/32]:22"], "2001:db8::1", 23, false],
  [["2001:db8::1"], "2001:db8::1", 23, true],
  [["*:443"], "192.0.2.1", 443, true],
])("%j, for %s:%i, gives %s", (rules, host, port, isAllowed) => {
  expect(forwardRules(rules)({ host, port })).toBe(isAllowed);
});

test.each(["192.0.2.*", "192.0.2.0/33", "db:http", "db:70000", "http://db", ":22", "a b"])("%j is refused", (rule) => {
  expect(() => forwardRules([rule])).toThrow(`--allow-forward cannot take "${rule}"`);
});
