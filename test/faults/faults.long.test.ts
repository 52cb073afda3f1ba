import { expect, test } from "vitest";
import { runAutomationFaults } from "../../bench/faults/automation/run.ts";
import { runStepFaults } from "../../bench/faults/play-steps.ts";
import { runFaults } from "../../bench/faults/run.ts";
import { runTunnelFaults } from "../../bench/faults/tunnels/run.ts";
import { uses } from "../support/programs.ts";

await uses("faketime", "haproxy", "python3", "rsync", "ssh", "sshd");

test("accounts for every run while processes, links, disks and clocks fail", { timeout: 400_000 }, async () => {
  const size = { runs: 700, agents: 7, contexts: 2, jobsPerSecond: 8, maxOutageMs: 6000 };
  const { figures, violations } = await runFaults({ ...size, seed: 1 });

  expect(violations).toEqual([]);
  expect(figures.runs).toBeGreaterThanOrEqual(size.runs);
  expect(Object.keys(figures.runsByKind)).toEqual(["command", "module", "pull", "push"]);
  expect(figures.stagedRollouts).toBeGreaterThan(0);
  expect(figures.runsOnContexts).toBeGreaterThan(0);
  expect(Object.keys(figures.faultsByKind)).toEqual(
    expect.arrayContaining([
      ...["redis", "context", "file", "job-result", "publisher", "agent"].map((victim) => `kill ${victim}`),
      ...["term agent", "freeze agent", "cut link", "silence link", "read-only journal", "restore folder"],
      ...["fill redis", "step clock back", "step clock forward"],
    ]),
  );
  expect(Object.keys(figures.results)).toEqual(expect.arrayContaining(["succeeded", "failed", "timed_out"]));
});

test("accounts for every step and slot on two replicas, through the same faults", { timeout: 400_000 }, async () => {
  const size = { executions: 40, executionsPerSecond: 4, slots: 20, schedules: 4, agents: 3, contexts: 0 };
  const { figures, violations } = await runAutomationFaults({ ...size, maxOutageMs: 3000, seed: 1 });

  expect(violations).toEqual([]);
  expect(figures.executions).toBe(size.executions);
  expect(figures.slots).toBeGreaterThanOrEqual(size.slots);
  expect(figures.faultsByKind["kill automation"]).toBeGreaterThanOrEqual(2);
  for (const count of [figures.undosStarted, figures.slotsByOutcome.started]) expect(count).toBeGreaterThan(0);
});

test("accounts for every tunnel and its bytes on two publishers, through the same faults", {
  timeout: 400_000,
}, async () => {
  const size = { tunnels: 40, tunnelsPerSecond: 4, atOnce: 40, maxLifeMs: 3000, callers: 2, agents: 3, contexts: 1 };
  // A busy machine may take any time to dial again, so here any broken link may cost a tunnel.
  const patience = { maxOutageMs: 3000, resumeMs: 8000, recoveryMs: 60_000, closesAbandoned: true };
  const { figures, violations } = await runTunnelFaults({ ...size, ...patience, seed: 1 });

  expect(violations).toEqual([]);
  expect(figures.tunnels).toBeGreaterThanOrEqual(size.tunnels);
  expect(figures.opened).toBeGreaterThan(0);
  expect(figures.faultsByKind["kill publisher"]).toBeGreaterThanOrEqual(2);
});

test("starts no step of a play twice, and loses none, through the same faults", { timeout: 400_000 }, async () => {
  const { figures, violations } = await runStepFaults({ steps: 120, agents: 3, maxOutageMs: 3000, seed: 1 });

  expect(violations).toEqual([]);
  expect(figures.results.succeeded).toBeGreaterThan(0);
  expect(figures.faults).toBeGreaterThan(0);
});
