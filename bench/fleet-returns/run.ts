import { sleep } from "@muster/base";
import { coreServiceNames } from "@muster/protocol";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { peakMemoryMiB } from "../memory.ts";
import { type Report, secondsSince, tally } from "../report.ts";
import { retryWhileUnavailable } from "../retry.ts";
import { callMeanwhile } from "./background-client.ts";
import { Fleet } from "./fleet.ts";

/** Times count from the moment when the services are started again. */
export interface FleetFigures {
  readonly agents: number;
  readonly secondsUntilPublished: number;
  readonly secondsUntilAllBack: number;
  readonly secondsUntilAllAnswered: number;
  /** How many were still away when the job had been stored. */
  readonly awayWhenPublished: number;
  /** More than there are agents if some had to connect twice. */
  readonly connections: number;
  readonly results: Record<string, number>;
  readonly clientCalls: number;
  readonly slowestClientCallMs: number;
  readonly peakMemoryMiB: Record<string, number>;
}

export async function runFleetReturns(agents: number): Promise<Report<FleetFigures>> {
  const mesh = await TestMesh.start({ split: true, serve: ["--join-rate", "100000"] });
  const fleet = new Fleet(mesh);
  try {
    await fleet.growTo(agents);
    await Promise.all([...mesh.services.values()].map((service) => service.stop("SIGKILL")));
    // Long enough for every agent to notice, and short enough that their waits between attempts are still brief.
    await sleep(1000);
    fleet.forgetConnections();
    return await measureReturn(mesh, fleet, agents);
  } finally {
    await fleet.stop();
    await mesh.stop();
  }
}

async function measureReturn(mesh: TestMesh, fleet: Fleet, agents: number): Promise<Report<FleetFigures>> {
  const startMs = performance.now();
  await Promise.all(coreServiceNames.map((name) => mesh.startService(name)));
  const publishAndWait = async () => {
    const jobId = await retryWhileUnavailable(() => mesh.client.run("*", "test.ping", { requestId: "roll-call" }).id);
    const published = { seconds: secondsSince(startMs), away: agents - new Set(fleet.connections).size };
    const done = new AbortController();
    const served = callMeanwhile(mesh.dir, done.signal);
    // Not `results()`, which would hide a `lost` that the truth replaced.
    const statuses: string[] = [];
    try {
      for await (const { status } of mesh.client.watch(jobId)) statuses.push(status);
    } finally {
      done.abort();
    }
    return { published, statuses, seconds: secondsSince(startMs), served: await served };
  };
  const [{ published, statuses, seconds, served }, secondsUntilAllBack] = await Promise.all([
    publishAndWait(),
    fleet.untilAllConnected(60_000 + 100 * agents).then(() => secondsSince(startMs)),
  ]);

  const results = tally(statuses);
  const services = [...mesh.services];
  const alive = services.filter(([, { running }]) => running);
  const dead = services.filter(([, { running }]) => !running);
  const allSucceeded = results.succeeded === agents && statuses.length === agents;
  return {
    figures: {
      agents,
      secondsUntilPublished: published.seconds,
      secondsUntilAllBack,
      secondsUntilAllAnswered: seconds,
      awayWhenPublished: published.away,
      connections: fleet.connections.length,
      results,
      clientCalls: served.calls,
      slowestClientCallMs: served.slowestMs,
      peakMemoryMiB: Object.fromEntries(alive.map(([name, { pid }]) => [name, peakMemoryMiB(pid)])),
    },
    violations: [
      ...dead.map(([name, { stderr }]) => `the ${name} service died: ${stderr.slice(-1500)}`),
      ...(allSucceeded ? [] : [`each of ${agents} agents should have succeeded: ${JSON.stringify(results)}`]),
      ...served.errors,
    ],
  };
}
