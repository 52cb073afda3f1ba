import { setMaxListeners } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "@muster/protocol";
import { Cable } from "../../test/support/network.ts";
import { until } from "../../test/support/process.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { type Report, secondsSince, tally } from "../report.ts";
import { type Evidence, violationsOf, wasInterrupted } from "./check.ts";
import { gatherEvidence } from "./gather.ts";
import { planJobs } from "./plan.ts";
import { Random } from "./random.ts";
import { type CabledAgent, Saboteur } from "./saboteur.ts";
import { serversOf } from "./victims.ts";
import { Workload } from "./workload.ts";

export interface FaultOptions {
  /** Decides the jobs, and the faults that each process meets. How they interleave is up to the machine. */
  readonly seed: number;
  readonly runs: number;
  readonly agents: number;
  readonly jobsPerSecond: number;
  readonly longestOutageMs: number;
}

/** The longest outage is past the 16 s in which a silent peer is noticed. */
export const fullSize = { runs: 10_000, agents: 10, jobsPerSecond: 15, longestOutageMs: 22_000 };

export interface FaultFigures {
  readonly seed: number;
  readonly seconds: number;
  readonly jobs: number;
  readonly runs: number;
  readonly faults: number;
  readonly faultsByKind: Record<string, number>;
  readonly results: Record<string, number>;
  /** Among the `failed`: the agent died just as it took the run, and the command never started. */
  readonly interrupted: number;
  /** Runs that a watcher saw as `lost`, by the result that they have in the end. */
  readonly lostThenTruth: Record<string, number>;
  readonly resumedWatches: number;
}

const serve = ["--grace", "2s", "--sensitive-retention", "24h"];
/** Room for the longest wait between an agent's attempts to connect, and for the rollouts that waited for it. */
const settleMs = 75_000;

export async function runFaults(options: FaultOptions): Promise<Report<FaultFigures>> {
  const ids = Array.from({ length: options.agents }, (_, i) => `agent-${i}`);
  const mesh = await TestMesh.start({ split: true, serve });
  const cables = await Promise.all(ids.map(async (id) => ({ id, cable: await Cable.to(mesh.ports.publisher) })));
  try {
    const agents = await Promise.all(
      cables.map(async ({ id, cable }) => ({
        name: "agent",
        cable,
        process: await mesh.startAgent(id, "--server", cable.address),
        start: async () => mesh.spawnAgent(id, "--server", cable.address),
      })),
    );
    return await runOn(mesh, ids, agents, options);
  } finally {
    await mesh.stop();
    for (const { cable } of cables) cable.close();
  }
}

async function runOn(
  mesh: TestMesh,
  ids: readonly string[],
  agents: readonly CabledAgent[],
  { seed, runs, jobsPerSecond, longestOutageMs }: FaultOptions,
): Promise<Report<FaultFigures>> {
  const startMs = performance.now();
  const ledgerPath = join(mesh.root, "ledger");
  writeFileSync(ledgerPath, "");
  const workload = new Workload(mesh.client, ledgerPath);
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const saboteur = new Saboteur(longestOutageMs, done.signal);

  // All must have ended before the mesh is stopped, or one could start a process behind its back.
  const outcomes = await Promise.allSettled([
    workload.publishAll(planJobs(new Random(seed, "jobs"), ids, runs), jobsPerSecond).finally(() => done.abort()),
    saboteur.harassServers(serversOf(mesh), new Random(seed, "servers")),
    ...agents.map((agent, i) => saboteur.harassAgent(agent, i, new Random(seed, `agent ${i}`))),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;

  const unsettled = await settle(mesh, workload).then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
  const evidence = await gatherEvidence(workload.jobs, mesh.dir, ledgerPath);
  const statusOf = ({ stored }: Evidence): string => stored.results.at(-1)?.status ?? "none";
  const wasLost = ({ live }: Evidence): boolean => live.results[0]?.status === "lost";
  return {
    figures: {
      seed,
      seconds: secondsSince(startMs),
      jobs: workload.jobs.length,
      runs: evidence.length,
      faults: saboteur.faults.length,
      faultsByKind: tally(saboteur.faults),
      results: tally(evidence.map(statusOf)),
      interrupted: evidence.filter(({ stored }) => wasInterrupted(stored)).length,
      lostThenTruth: tally(evidence.filter(wasLost).map(statusOf)),
      resumedWatches: workload.resumedWatches,
    },
    violations: [...saboteur.crashes, ...workload.errors, ...unsettled, ...evidence.flatMap(violationsOf)],
  };
}

/** Waits for what a healed mesh must come to by itself. */
async function settle({ client }: TestMesh, workload: Workload): Promise<void> {
  const deadline = performance.now() + settleMs;
  const eventually = (what: string, probe: () => boolean | Promise<boolean>): Promise<boolean> =>
    until(what, probe, deadline - performance.now());

  await eventually("every watcher to reach the end of its job", () => workload.pending === 0);
  await eventually("every agent to answer", async () =>
    (await client.run("*", "test.ping").results()).every(({ status }) => status === "succeeded"),
  );
  for (const { id } of workload.jobs) {
    await eventually("the truth to replace every `lost`", async () => (await client.job(id)).counts.lost === 0);
  }
}
