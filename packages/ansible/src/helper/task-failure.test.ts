import { expect, test } from "vitest";
import { outcomeOfTask, wasInterrupted } from "./task-failure.ts";

const started = { startedAt: "2020-01-01T00:00:00Z", durationMs: 1 };
const failed = (reason: string, more = {}) => ({ status: "failed", reason, ...more });
const exited = failed("exit_code", { ...started, exitCode: 1 });
const [unexplained, unstarted] = [failed("unknown", started), failed("unknown")];
const [module, command, withSudo] = [{ isModule: true }, {}, { usesSudo: true }];

test.each([
  [exited, { ...module, ...withSudo }, "ended"],
  [failed("no_python", started), module, "declined"],
  [failed("no_python"), command, "ended"],
  [failed("context_failed"), withSudo, "declined"],
  [failed("cannot_start", { ...started, error: "there is no Python" }), module, "ended"],
  [unexplained, withSudo, "ended"],
])("decides %j without a probe", async (result, task, outcome) => {
  expect(await outcomeOfTask(result, { ...task, probe: expect.unreachable })).toBe(outcome);
});

test.each([
  ["Python is missing", unexplained, module, unexplained, "declined"],
  ["sudo refuses", unstarted, withSudo, unstarted, "declined"],
  ["a context cannot be opened", unstarted, command, unstarted, "ended"],
  ["the module may have run, since Python starts", unexplained, module, exited, "ended"],
  ["the probe could not start", unexplained, module, unstarted, "ended"],
  ["the mesh refused the probe", unexplained, module, failed("too_many_runs"), "ended"],
  ["the machine stopped as the run began", unstarted, withSudo, exited, "interrupted"],
])("with a released agent, where %s", async (_, result, task, probed, outcome) => {
  expect(await outcomeOfTask(result, { ...task, probe: async () => probed })).toBe(outcome);
});

test.each([
  [failed("interrupted"), true],
  [failed("function_failed", { error: "interrupted: by a module's own account" }), false],
  [{ ...unexplained, durationMs: undefined }, true],
  [{ ...unexplained, truncated: true }, true],
  [unexplained, false],
  [unstarted, false],
])("tells whether %j was interrupted", (result, expected) => {
  expect(wasInterrupted(result)).toBe(expected);
});
