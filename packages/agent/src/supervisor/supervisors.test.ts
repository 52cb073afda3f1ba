import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../../../test/support/muster.ts";
import type { Command } from "./messages.ts";
import { readRecord } from "./process-record.ts";
import { Supervisors } from "./supervisors.ts";

/** The supervisor is real. The agent's timers stand still until the test advances them. */
function setUp() {
  const root = scratchDir();
  const supervisors = new Supervisors(join(process.cwd(), "dist", "supervisor.js"), root);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => {
    supervisors.close();
    vi.useRealTimers();
    rmSync(root, { recursive: true, maxRetries: 3 });
  });
  return (command: Partial<Command> = {}) => {
    const watcher = { dir: mkdtempSync(join(root, "run-")), signal: new AbortController().signal, onOutput: vi.fn() };
    const exit = supervisors.run({ argv: ["true"], cwd: "/", env: {}, elapsedMs: 0, ...command }, watcher);
    return { ...watcher, exit, supervisor: exit.then(() => readRecord(watcher.dir)?.supervisor) };
  };
}

test("does not report the start of a command that ends within the delay", async () => {
  const run = setUp()();
  expect(await run.exit).toMatchObject({ code: 0 });
  expect(run.onOutput).not.toHaveBeenCalled();
});

test("reports the start of a silent command once the delay has passed", async () => {
  const run = setUp()();
  vi.advanceTimersByTime(100);
  await run.exit;
  expect(run.onOutput).toHaveBeenCalled();
});

test("keeps its supervisor for 15 s after a command", async () => {
  const start = setUp();
  const first = await start().supervisor;
  vi.advanceTimersByTime(14_000);
  expect(await start().supervisor).toEqual(first);
  vi.advanceTimersByTime(15_000);
  expect(await start().supervisor).not.toEqual(first);
});

test("keeps its supervisor for 60 s after a module, even if a command follows", async () => {
  const start = setUp();
  const module = { name: "m", style: "old", entry: "m", bundles: [], bundleDir: "/", args: {} };
  const first = await start({ module }).supervisor;
  await start().exit;
  vi.advanceTimersByTime(59_000);
  expect(await start().supervisor).toEqual(first);
});
