import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Process, until } from "../../test/support/process.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { Fleet } from "../fleet-returns/fleet.ts";
import { once, type Row } from "../row.ts";

const [agents, jobs] = [100, 1000];

/** The environment of a process that `liveBytesOf` is to ask. */
export const withMemoryProbe = { NODE_OPTIONS: `--import ${pathToFileURL(resolve("bench/soak/live-memory.js"))}` };

/** Many jobs and many runs. Garbage is collected before each reading, or it would hide a leak, or pass for one. */
export async function soak(): Promise<Row[]> {
  const mesh = await TestMesh.start({ split: true, env: withMemoryProbe });
  const fleet = new Fleet(mesh, "/dev/shm");
  try {
    await fleet.growTo(agents);
    async function after(count: number): Promise<{ servicesMiB: number; redisBytes: number }> {
      for (let i = 0; i < count; i++) await fleet.ping();
      const live = await Promise.all([...mesh.services.values()].map(liveBytesOf));
      const redisBytes = Number(/used_memory:(\d+)/.exec(String(await mesh.redis.call("INFO", "memory")))?.[1]);
      return { servicesMiB: live.reduce((sum, bytes) => sum + bytes) / 2 ** 20, redisBytes };
    }
    const [early, late] = [await after(jobs / 4), await after((jobs * 3) / 4)];
    const perRun = (late.redisBytes - early.redisBytes) / ((agents * jobs * 3) / 4);
    console.error(`Redis keeps ${Math.round(perRun)} bytes for each run`);
    const work = `the services' live memory after ${agents * jobs} runs`;
    const [ours, theirs] = [once(late.servicesMiB), once(early.servicesMiB)];
    return [{ work, against: "after a quarter of them", unit: "MiB", ours, theirs }];
  } finally {
    await fleet.stop();
    await mesh.stop();
  }
}

export async function liveBytesOf(service: Process): Promise<number> {
  service.stdout = "";
  service.signal("SIGUSR2");
  return Number(await until("a service to say how much it holds", () => /^live (\d+)\n/m.exec(service.stdout)?.[1]));
}
