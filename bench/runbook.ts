import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "@muster/base";
import { TestMesh } from "../test/support/test-mesh.ts";
import { Fleet } from "./fleet-returns/fleet.ts";
import type { Row } from "./row.ts";
import { checkAnswer, timeInterleaved } from "./timing.ts";

const [members, stepCount] = [1000, 5];

/** Each step is a ping, the least that a step can do, so that the time is all the mesh's own. */
export async function runbook(rounds: number): Promise<Row[]> {
  const mesh = await TestMesh.start({ split: "all", serve: ["--join-rate", "100000"] });
  const fleet = new Fleet(mesh, "/dev/shm");
  try {
    await fleet.growTo(members, members);
    const path = join(mesh.root, "pings.yml");
    const steps = Array.from({ length: stepCount }, () => ({ run: "test.ping" }));
    writeFileSync(path, JSON.stringify({ name: "pings", target: "*", steps }));
    await mesh.client.runbooks.add(path);

    const jobCounts: number[] = [];
    const candidates = {
      async runbook(): Promise<void> {
        const results = await mesh.client.runbooks.run("pings").results();
        const right = results.filter(({ value }) => value === true);
        checkAnswer(right.length === members * stepCount, `${right.length} steps answered`);
        jobCounts.push(new Set(results.map(({ job }) => job)).size);
      },
      async jobs(): Promise<void> {
        for (const _ of steps) await fleet.ping();
      },
    };
    const times = await timeInterleaved(candidates, { rounds: 2 * rounds - 1, before: () => sleep(500) });
    console.error(`Jobs that each execution published: ${jobCounts.join(", ")}`);
    return [
      {
        work: `a runbook of ${stepCount} steps on ${members} agents`,
        against: `${stepCount} jobs in turn`,
        unit: "ms",
        ours: times.runbook,
        theirs: times.jobs,
        goal: { within: 2 },
      },
    ];
  } finally {
    await fleet.stop();
    await mesh.stop();
  }
}
