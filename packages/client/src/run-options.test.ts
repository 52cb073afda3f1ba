import { expect, test } from "vitest";
import { toSpec } from "./run-options.ts";

test.each([
  [{ timeoutMs: "5s" }, "timeoutMs must be a number"],
  [{ args: "uptime" }, "args must be a list of strings"],
  [{ env: { APP: undefined } }, "the variable APP must be a string"],
  [{ user: null }, "user must be a string"],
  [{ batch: 1.5 }, "the batch must be a whole number"],
  [{ batch: -1 }, "the batch must be a whole number"],
  [{ batch: 2, maxFailures: -1 }, "must be a whole number"],
])("refuses %j, which protobuf would drop or convert", (options, message) => {
  expect(() => toSpec("*", "f", options)).toThrow(message);
});
