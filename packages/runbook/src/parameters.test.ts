import { expect, test } from "vitest";
import { parseRunbook } from "./format/parse-runbook.ts";
import { bindParameters } from "./parameters.ts";

const { parameters } = parseRunbook(`
name: x
parameters:
  version: { pattern: '\\d+|latest', required: true }
  force: { type: boolean, default: false }
  size: { type: number }
  tier: { type: choice, choices: [no, 1.10] }
  token: { type: secret, pattern: '(a+)+' }
target: a
steps: [{ sh: a }]`);

test("keeps values as they were typed, and fills in defaults", () => {
  const given = { version: "007", size: "1.10", tier: "no" };
  expect(bindParameters(parameters, given)).toEqual({ ...given, force: "false" });
});

test.each([
  [{ version: "" }, "version is required"],
  [{ version: "1; reboot" }, "must match"],
  [{ version: "1\n" }, "must match"],
  [{ version: "xlatest" }, "must match"],
  [{ verison: "1" }, "did you mean version?"],
  [{ force: "yes" }, "true or false"],
  [{ size: "0x10" }, "must be a number"],
  [{ tier: "1.1" }, "one of no, 1.10"],
  [{ token: "a\0" }, "NUL"],
  [{ token: "a".repeat(20_000) }, "16 KiB"],
  // A backtracking engine would never finish this.
  [{ token: `${"a".repeat(5000)}!` }, /^the parameter token must match \(a\+\)\+$/],
])("refuses bad values, case %#", (given, problem) => {
  expect(() => bindParameters(parameters, { version: "1", ...given })).toThrow(problem);
});
