import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import { messageOf, sleep } from "@muster/base";
import { until } from "../../test/support/process.ts";
import { type Report, secondsSince, tally } from "../report.ts";
import { type Evidence, violationsOf, wasInterrupted } from "./check.ts";
import { stageViolations } from "./check-stages.ts";
import { FaultInjector } from "./fault-injector.ts";
import { gatherEvidence } from "./gather.ts";
import { planJobs } from "./plan.ts";
import { Random } from "./random.ts";
import { serversOf } from "./targets.ts";
import { type FaultTestbed, untilMembersAreIdle, withTestbed } from "./testbed.ts";
import { Workload } from "./workload.ts";

export interface FaultOptions {
  /** Decides the jobs, and the faults that each process meets. How they interleave is up to the machine. */
  readonly seed: number;
  readonly runs: number;
  readonly agents: number;
  /** ssh contexts, at most one for each agent. */
  readonly contexts: number;
  readonly jobsPerSecond: number;
  readonly maxOutageMs: number;
}

/** The longest outage is past the 16 s in which a silent peer is noticed. */
export const fullSize = { runs: 10_000, agents: 10, contexts: 2, jobsPerSecond: 15, maxOutageMs: 22_000 };

export interface FaultFigures {
  readonly seed: number;
  readonly seconds: number;
  readonly jobs: number;
  readonly runs: number;
  readonly runsByKind: Record<string, number>;
  readonly runsOnContexts: number;
  readonly faults: number;
  readonly faultsByKind: Record<string, number>;
  readonly results: Record<string, number>;
  /** Among the `failed`: a fault of the agent kept it from starting, or ended a transfer or a run on a context. */
  readonly interrupted: number;
  /** Runs that a watcher saw as `lost`, counted by their final result. */
  readonly lostThenTruth: Record<string, number>;
  readonly resumedWatches: number;
  readonly stagedRollouts: number;
  readonly pausedRollouts: number;
}

/** Room for the longest wait between an agent's attempts to connect, and for the rollouts that waited for it. */
const settleMs = 75_000;

const clockStepMs = 3_600_000;

export function runFaults(options: FaultOptions): Promise<Report<FaultFigures>> {
  return withTestbed(options, (testbed) => runOn(testbed, options));
}

async function runOn(
  testbed: FaultTestbed,
  { seed, runs, jobsPerSecond, maxOutageMs }: FaultOptions,
): Promise<Report<FaultFigures>> {
  const { mesh, agents, members } = testbed;
  const startMs = performance.now();
  const workload = new Workload(mesh.client, mesh.root);
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const injector = new FaultInjector(maxOutageMs, done.signal);

  // All of these must end before the mesh is stopped, or one of them could start a process afterwards.
  const outcomes = await Promise.allSettled([
    workload.publishAll(planJobs(new Random(seed, "jobs"), members, runs), jobsPerSecond).finally(() => done.abort()),
    injector.injectServerFaults(serversOf(mesh), new Random(seed, "servers")),
    injector.injectRedisFaults(mesh, new Random(seed, "redis"), clockStepMs),
    ...agents.map((agent, i) => injector.injectAgentFaults(agent, i, new Random(seed, `agent ${i}`))),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;

  const unsettled = await settle(testbed, workload).then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
  const evidence = await gatherEvidence(workload, testbed, injector);
  const statusOf = ({ stored }: Evidence): string => stored.results.at(-1)?.status ?? "none";
  const wasLost = ({ live }: Evidence): boolean => live.results[0]?.status === "lost";
  const ledger = readFileSync(workload.ledgerPath, "utf8").split("\n");
  const outOfTurn = workload.jobs.flatMap(({ plan }) => {
    const { stages } = plan;
    if (!stages) return [];
    // A run that is `unreachable` may have been sent first, and only then have been found not to have arrived.
    const isDisturbed = (run: Evidence): boolean =>
      wasLost(run) || wasInterrupted(run.stored) || ["lost", "unreachable"].includes(statusOf(run));
    const disturbed = evidence.filter((run) => run.job === plan && isDisturbed(run)).map(({ member }) => member);
    return stageViolations({ ...plan, stages, disturbed }, ledger);
  });
  return {
    figures: {
      seed,
      seconds: secondsSince(startMs),
      jobs: workload.jobs.length,
      runs: evidence.length,
      runsByKind: tally(evidence.map(({ job }) => job.kind)),
      runsOnContexts: evidence.filter(({ memberKind }) => memberKind === "context").length,
      faults: injector.faults.length,
      faultsByKind: tally(injector.faults),
      results: tally(evidence.map(statusOf)),
      interrupted: evidence.filter(({ stored }) => wasInterrupted(stored)).length,
      lostThenTruth: tally(evidence.filter(wasLost).map(statusOf)),
      resumedWatches: workload.resumedWatches,
      stagedRollouts: workload.jobs.filter(({ plan }) => plan.stages).length,
      pausedRollouts: workload.pauses,
    },
    violations: [
      ...injector.crashes,
      ...workload.errors,
      ...unsettled,
      ...evidence.flatMap(violationsOf),
      ...outOfTurn,
    ],
  };
}

/** Waits for the state that the mesh must reach by itself once the faults have ended. */
async function settle(testbed: FaultTestbed, workload: Workload): Promise<void> {
  const { client } = testbed.mesh;
  const deadline = performance.now() + settleMs;
  const eventually = (what: string, probe: () => boolean | Promise<boolean>): Promise<boolean> =>
    until(what, probe, deadline - performance.now());

  await eventually("every watcher to reach the end of its job", () => workload.pending === 0);
  await untilMembersAreIdle(testbed, deadline - performance.now());
  // Runs that stay lost are left for check.ts to judge.
  const countLost = async (): Promise<number> => {
    const jobs = await Promise.all(workload.jobs.map(({ id }) => client.job(id)));
    return jobs.reduce((sum, { counts }) => sum + counts.lost, 0);
  };
  await eventually("the truth to stop replacing `lost`", async () => {
    const before = await countLost();
    await sleep(3000);
    return before === (await countLost());
  });
}
