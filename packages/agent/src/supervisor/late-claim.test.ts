import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { PipePool } from "./pipe-pool.ts";
import { type ProcessRecord, readRecord, writeRecord } from "./process-record.ts";
import { identify, type ProcessId } from "./process-table.ts";
import { supervise } from "./supervise.ts";
import { SupervisedRun } from "./supervised-run.ts";
import { Supervisors } from "./supervisors.ts";

/** An agent that has adopted an unclaimed run, and will have stopped waiting for the claim when it next looks. */
function adoptUnclaimed() {
  const dir = mkdtempSync(join(tmpdir(), "muster-claim-"));
  const record: ProcessRecord = { supervisor: identify(process.pid) as ProcessId, marker: dir };
  const run = new SupervisedRun(dir, record);
  // This process plays the supervisor, and an agent never signals itself.
  const notifying = setInterval(run.notifier.notify, 20);
  writeRecord(dir, record, "wx");
  const onOutput = (): void => {};
  const exit = new Supervisors("", dir).adopt({ dir, signal: new AbortController().signal, onOutput });
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 60_000);
  onTestFinished(() => {
    clock.mockRestore();
    clearInterval(notifying);
    rmSync(dir, { recursive: true });
  });
  const assignment = { dir, record, argv: ["sleep", "1"], cwd: "/", env: {}, elapsedMs: 0 };
  return { exit, claim: () => supervise(assignment, { run, pipes: new PipePool(dir), onOutput }), dir };
}

test("lets a command finish that was claimed just as the agent stopped waiting", async () => {
  const { exit, claim } = adoptUnclaimed();
  await claim();
  expect(await exit).toMatchObject({ code: 0 });
});

test("never starts a command after saying that it did not run", async () => {
  const { exit, claim, dir } = adoptUnclaimed();
  expect((await exit)?.error).toMatch(/did not run/);
  await claim();
  expect(readRecord(dir)?.process).toBeUndefined();
});
