import { isUtf8 } from "node:buffer";
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Reporter } from "./reporter.ts";

test("gets all of a run's output to the mesh, as text, whenever the stream breaks or the mesh forgets", async () => {
  const text = Buffer.from("a€😀".repeat(50_000));
  const steps = fc.array(
    fc.tuple(fc.constantFrom("write", "write", "answer", "answer", "break", "forget", "end"), fc.nat(200_000)),
    { maxLength: 30 },
  );

  const property = fc.asyncProperty(steps, async (planned) => {
    const dir = mkdtempSync(join(tmpdir(), "muster-test-"));
    const run = { jobId: "j", dir, sensitive: false, phase: { name: "running", startedAtMs: 1 } };
    const mesh = { inbox: [], stored: Buffer.alloc(0), done: false };
    let [written, retired] = [0, false];
    const reporter = new Reporter(() => {
      retired = true;
    });
    const actions = {
      write(size: number) {
        appendFileSync(join(dir, "stdout"), text.subarray(written, written + size));
        written = Math.min(text.length, written + size);
      },
      end() {
        actions.write(text.length);
        run.phase = { name: "ended", startedAtMs: 1, outcome: { status: "succeeded" } };
      },
      answer() {
        const report = mesh.inbox.shift();
        if (!report) return;
        expect(isUtf8(report.stdout)).toBe(true);
        if (report.stdoutOffset === mesh.stored.length) mesh.stored = Buffer.concat([mesh.stored, report.stdout]);
        mesh.done ||= Boolean(report.outcome) && report.stdoutOffset + report.stdout.length <= mesh.stored.length;
        reporter.acknowledge(run, { stdoutOffset: mesh.stored.length, stderrOffset: 0, done: mesh.done });
      },
      break() {
        mesh.inbox = [];
        reporter.reset((report) => mesh.inbox.push(report));
      },
      forget() {
        if (!mesh.done) mesh.stored = Buffer.alloc(0);
        actions.break();
      },
    };

    for (const [action, size] of [["break"], ...planned, ["end"], ...Array(12).fill(["answer"])]) {
      if (retired) break;
      actions[action](size);
      if (!retired) reporter.notify(run);
      await setImmediate();
      expect(mesh.inbox.length).toBeLessThanOrEqual(2);
    }
    rmSync(dir, { recursive: true });
    expect([retired, mesh.stored.equals(text)]).toEqual([true, true]);
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

test("sends a run's end without waiting for the answer to its start", async () => {
  const run = { jobId: "j", dir: "/nonexistent", sensitive: false, phase: { name: "running", startedAtMs: 1 } };
  const reports = [];
  const reporter = new Reporter(() => {});
  reporter.reset((report) => reports.push(report));
  for (const phase of [run.phase, { name: "ended", startedAtMs: 1, outcome: { status: "succeeded" } }]) {
    run.phase = phase;
    reporter.notify(run);
    await setImmediate();
  }
  expect(reports.map(({ outcome }) => outcome !== undefined)).toEqual([false, true]);
});
