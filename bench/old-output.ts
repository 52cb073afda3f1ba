import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, sleep } from "@muster/base";
import { until } from "../test/support/process.ts";
import { TestMesh } from "../test/support/test-mesh.ts";
import { Fleet } from "./fleet-returns/fleet.ts";
import { type Report, secondsSince, tally } from "./report.ts";
import { retryWhileUnavailable } from "./retry.ts";

const MiB = 2 ** 20;
const runBytes = 16 * MiB;
const agents = ["a", "b"];
const goalMiB = 200;
const crashEveryMs = 15_000;
const victims = ["job-result", "file", "redis"] as const;

export interface OldOutputFigures {
  readonly outputGiB: number;
  readonly seconds: { readonly toRun: number; readonly moreToMove: number; readonly toReadBack: number };
  readonly killedInMidMove: Record<string, number>;
  readonly redisMiB: { readonly peak: number; readonly after: number; readonly residentAfter: number };
  /** What a run that returns 80 characters leaves in Redis. */
  readonly bytesPerRun: { readonly inJobOn300Members: number; readonly inJobOnOneMember: number };
}

/** Has jobs print a lot while what moves their output is killed, then weighs Redis and reads all the output back. */
export async function runOldOutput(gib: number): Promise<Report<OldOutputFigures>> {
  const mesh = await TestMesh.start({ agents, split: true, serve: ["--grace", "2m"] });
  try {
    const noise = randomBytes(runBytes - 32);
    writeFileSync(join(mesh.root, "noise"), noise);
    // Each run begins with 32 bytes of its own, so that no run's output can pass for another's.
    const script = `printf '%20s %11s' $MUSTER_JOB_ID $MUSTER_MEMBER_ID; cat ${join(mesh.root, "noise")}`;
    const [ids, killed]: [string[], string[]] = [[], []];
    let [peak, isRunning, startMs] = [0, true, performance.now()];
    const lap = (): number => {
      const seconds = secondsSince(startMs);
      startMs = performance.now();
      return seconds;
    };

    const crashes = (async () => {
      for (; isRunning; await sleep(crashEveryMs)) {
        await until("a move", async () => !isRunning || (await isMoving(mesh)));
        peak = Math.max(peak, await memoryOf(mesh, "used_memory_peak"));
        if (isRunning) killed.push(await crash(mesh, killed.length));
      }
    })();
    while (ids.length * agents.length * runBytes < gib * 1024 * MiB) {
      const options = { args: [script], requestId: `job-${ids.length}` };
      const id = await retryWhileUnavailable(() => mesh.client.run("*", "cmd.run", options).id);
      await until("the job to end", async () => (await mesh.client.job(id)).state !== "running", 300_000);
      ids.push(id);
    }
    isRunning = false;
    const toRun = lap();
    await untilAllMoved(mesh);
    const moreToMove = lap();
    await crashes;

    lap();
    const violations: string[] = [];
    for (const id of ids) violations.push(...(await damageIn(mesh, id, noise)));
    const toReadBack = lap();
    const redisMiB = {
      peak: Math.max(peak, await memoryOf(mesh, "used_memory_peak")),
      after: await memoryOf(mesh, "used_memory"),
      residentAfter: await memoryOf(mesh, "used_memory_rss"),
    };
    if (Math.max(redisMiB.after, redisMiB.residentAfter) >= goalMiB) violations.push(`Redis is over ${goalMiB} MiB`);
    const seconds = { toRun, moreToMove, toReadBack };
    const bytesPerRun = await weighRuns(mesh);
    return { figures: { outputGiB: gib, seconds, killedInMidMove: tally(killed), redisMiB, bytesPerRun }, violations };
  } finally {
    await mesh.stop();
  }
}

const keyOf = (name: string): string => `muster:{job-result}:${name}`;

async function memoryOf(mesh: TestMesh, field: string): Promise<number> {
  const info = String(await mesh.redis.call("INFO", "memory"));
  return Math.round(Number(new RegExp(`^${field}:(\\d+)`, "m").exec(info)?.[1]) / MiB);
}

/** Whether some job has part of its output in the file service, and part still in Redis. */
async function isMoving({ redis }: TestMesh): Promise<boolean> {
  for (const id of (await redis.call("ZRANGE", keyOf("unmoved"), 0, -1)) as string[]) {
    const parts = ["segments", "payloads"].map((name) => keyOf(`job:${id}:${name}`));
    if ((await redis.call("EXISTS", ...parts)) === parts.length) return true;
  }
  return false;
}

function untilAllMoved({ redis }: TestMesh): Promise<unknown> {
  return until("all output to move", async () => (await redis.call("ZCARD", keyOf("unmoved"))) === 0, 600_000);
}

async function crash(mesh: TestMesh, turn: number): Promise<string> {
  const victim = victims[turn % victims.length] ?? "redis";
  await (victim === "redis" ? mesh.redis.process : mesh.services.get(victim))?.stop("SIGKILL");
  await (victim === "redis" ? mesh.redis.start() : mesh.startService(victim));
  return victim;
}

async function damageIn(mesh: TestMesh, id: string, noise: Buffer): Promise<string[]> {
  const hashes = new Map(agents.map((agent) => [agent, createHash("sha256")]));
  try {
    for await (const event of mesh.client.watch(id).events()) {
      if (event.type === "output") hashes.get(event.agent)?.update(event.data);
    }
  } catch (error) {
    return [`cannot read the job ${id}: ${messageOf(error)}`];
  }
  const expected = (agent: string) =>
    createHash("sha256")
      .update(`${id} ${agent.padStart(11)}`)
      .update(noise);
  return agents
    .filter((agent) => hashes.get(agent)?.digest("hex") !== expected(agent).digest("hex"))
    .map((agent) => `the output of the job ${id} on ${agent} is not what it printed`);
}

async function weighRuns(mesh: TestMesh): Promise<OldOutputFigures["bytesPerRun"]> {
  const fleet = new Fleet(mesh);
  /** The log of changes is left out, since it has a limit of its own. */
  async function bytesOfJobs(): Promise<number> {
    await untilAllMoved(mesh);
    let bytes = 0;
    for (const key of (await mesh.redis.call("KEYS", keyOf("*"))) as string[]) {
      if (key !== keyOf("changes")) bytes += Number(await mesh.redis.call("MEMORY", "USAGE", key, "SAMPLES", 0));
    }
    return bytes;
  }
  async function weigh(target: string, jobs: number): Promise<number> {
    const before = await bytesOfJobs();
    let runs = 0;
    for (let i = 0; i < jobs; i++)
      runs += (await mesh.client.run(target, "test.echo", { args: [line] }).results()).length;
    return Math.round(((await bytesOfJobs()) - before) / runs);
  }
  const line = "x".repeat(80);
  try {
    await fleet.growTo(300);
    // Past 128 entries, Redis keeps a member's index in its larger form.
    return { inJobOn300Members: await weigh("agent-*", 200), inJobOnOneMember: await weigh("a", 1000) };
  } finally {
    await fleet.stop();
  }
}
