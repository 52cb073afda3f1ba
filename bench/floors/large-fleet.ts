import { sleep } from "@muster/base";
import { type Process, residentBytes, until } from "../../test/support/process.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { callMeanwhile } from "../fleet-returns/background-client.ts";
import { Fleet } from "../fleet-returns/fleet.ts";
import { once, type Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";
import { BareServer } from "./bare-server.ts";

const agentsPerProcess = 1000;
const returnTimeoutMs = 600_000;
/** A larger fleet may take a tenth longer for each agent than the smallest does. */
const slackOverLinear = 1.1;

/**
 * Grows one fleet through the sizes. At each size it pings the fleet, and then kills the services and times the return.
 */
export async function largeFleet(rounds: number, sizes: readonly number[]): Promise<Row[]> {
  const mesh = await TestMesh.start({ split: true, serve: ["--join-rate", "100000"] });
  const fleet = new Fleet(mesh, "/dev/shm");
  try {
    const bareServer = await BareServer.start(mesh);
    const rows: Row[] = [];
    const residents: number[][] = [];
    let bareConnectMs = 0;
    let smallest: { size: number; tookMs: number } | undefined;

    for (const size of sizes) {
      const since = performance.now();
      const shares = Array.from({ length: Math.ceil((size - fleet.size) / agentsPerProcess) }, (_, i) =>
        Math.min(agentsPerProcess, size - fleet.size - i * agentsPerProcess),
      );
      await Promise.all(shares.map((share) => bareServer.addAgents(share)));
      bareConnectMs += performance.now() - since;
      await fleet.growTo(size, agentsPerProcess);
      const bare = async (): Promise<void> => checkAnswer((await bareServer.fanOut()) === size, "the bare fan-out");
      // An agent still has to hear that its result is stored, and the next candidate must not pay for that.
      const times = await timeInterleaved(
        { muster: () => fleet.ping(), bare },
        { rounds: 2 * rounds - 1, warmUps: 2, before: () => sleep(size / 2) },
      );
      rows.push({
        work: `\`test.ping\` on ${size} agents`,
        against: "a bare fan-out",
        unit: "ms",
        ours: times.muster,
        theirs: times.bare,
        goal: { within: 3 },
      });
      residents.push(
        [mesh.services.get("publisher") as Process, bareServer.server].map(({ pid }) => residentBytes(pid)),
      );
      const held = [...mesh.services].map(([name, { pid }]) => `${name} ${Math.round(residentBytes(pid) / 2 ** 20)}`);
      console.error(`With ${size} agents, in MiB: ${held.join(", ")}`);
      const atRest = await callMeanwhile(mesh.dir, AbortSignal.timeout(2000));
      checkAnswer(atRest.errors.length === 0, atRest.errors.join("\n"));
      const { tookMs, slowestAnswerMs } = await timeReturn(mesh, fleet);
      const returned = {
        work: `${size} agents return after all services are killed`,
        unit: "ms",
        ours: once(tookMs),
      } as const;
      rows.push({ ...returned, against: "as many bare connections being made", theirs: once(bareConnectMs) });
      if (smallest) {
        const goal = { within: (slackOverLinear * size) / smallest.size };
        rows.push({ ...returned, against: `${smallest.size} agents`, theirs: once(smallest.tookMs), goal });
      }
      smallest ??= { size, tookMs };
      rows.push({
        work: `a client's slowest answer while ${size} agents return`,
        against: "its slowest at rest",
        unit: "ms",
        ours: once(slowestAnswerMs),
        theirs: once(atRest.slowestMs),
        goal: { atMost: 2000 },
      });
    }
    if (sizes.length < 2) return rows;

    // The slope between the sizes leaves out what does not grow.
    const added = (sizes.at(-1) ?? 0) - (sizes[0] ?? 0);
    const [ours = 0, theirs = 0] = [0, 1].map(
      (i) => ((residents.at(-1)?.[i] ?? 0) - (residents[0]?.[i] ?? 0)) / added / 1024,
    );
    rows.push({
      work: "a connected agent, on the publisher",
      against: "a bare connection",
      unit: "KiB",
      ours: once(ours),
      theirs: once(theirs),
      goal: { within: 1.5 },
    });
    return rows;
  } finally {
    await fleet.stop();
    await mesh.stop();
  }
}

/** The time until the fleet is back, and the slowest answer that a client got from when the services listened. */
async function timeReturn(mesh: TestMesh, fleet: Fleet): Promise<{ tookMs: number; slowestAnswerMs: number }> {
  await Promise.all([...mesh.services.values()].map((service) => service.stop("SIGKILL")));
  fleet.forgetConnections();
  const since = performance.now();
  await Promise.all([...mesh.services.keys()].map((name) => mesh.startService(name)));
  const allBack = new AbortController();
  const [tookMs, { slowestMs, errors }] = await Promise.all([
    fleet
      .untilAllConnected(returnTimeoutMs)
      .then(() => performance.now() - since)
      .finally(() => allBack.abort()),
    callMeanwhile(mesh.dir, allBack.signal, returnTimeoutMs),
  ]);
  checkAnswer(errors.length === 0, errors.join("\n"));
  await until("a ping of all", () => fleet.ping().then(() => true), 120_000);
  return { tookMs, slowestAnswerMs: slowestMs };
}
