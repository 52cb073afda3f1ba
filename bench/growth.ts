import { RedisConnection } from "@muster/runtime";
import { pino } from "pino";
import { MemberStore } from "../services/context/src/member-store.ts";
import { TestMesh } from "../test/support/test-mesh.ts";
import { addOldJobs, hex, inBatches } from "./old-jobs.ts";
import type { Row } from "./row.ts";
import { checkAnswer, timeInterleaved } from "./timing.ts";

const [members, oldJobs] = [50_000, 100_000];

/**
 * Times the same calls on a small mesh and a large one. The services' own stores fill them with members and old jobs.
 */
export async function growth(rounds: number): Promise<Row[]> {
  const [small, large] = [await TestMesh.start({ agents: ["a"] }), await TestMesh.start({ agents: ["a"] })];
  try {
    await Promise.all([fill(small, members / 10, 0), fill(large, members, oldJobs)]);
    const compare = async (work: string, against: string, call: (mesh: TestMesh) => Promise<unknown>): Promise<Row> => {
      const { ours, theirs } = await timeInterleaved(
        { ours: () => call(large), theirs: () => call(small) },
        { rounds: 10 * rounds, warmUps: 30 },
      );
      return { work, against, unit: "ms", ours, theirs };
    };
    const resolve =
      (target: string) =>
      async ({ client }: TestMesh) =>
        checkAnswer((await client.dryRun(target, "test.ping")).members.length === 10, target);
    const ping = async ({ client }: TestMesh) =>
      checkAnswer((await client.run("a", "test.ping").results())[0]?.value === true, "ping");
    const list = async ({ client }: TestMesh) =>
      checkAnswer((await client.jobs({ limit: 20 })).jobs.length === 20, "the list");
    return [
      await compare(`resolving a glob among ${members} members`, `among ${members / 10}`, resolve("web-123?")),
      await compare(
        `resolving labels among ${members} members`,
        `among ${members / 10}`,
        resolve("I@rack:123 and not I@role:db"),
      ),
      await compare(`a job on one member, with those and ${oldJobs} old jobs`, "with none", ping),
      await compare(`listing jobs, with ${oldJobs} old ones`, "with none", list),
    ];
  } finally {
    await Promise.all([small.stop(), large.stop()]);
  }
}

async function fill(mesh: TestMesh, memberCount: number, jobCount: number): Promise<void> {
  const context = new RedisConnection({ url: mesh.redis.url }, "context", pino({ enabled: false }));
  await context.open(1);
  const store = new MemberStore(context);
  await inBatches(memberCount, (i) =>
    store.addContext({ id: `web-${i}`, uid: hex(12), labels: { role: "web", rack: String(Math.floor(i / 10)) } }),
  );
  context.close();
  await addOldJobs(mesh, jobCount, { members: ["away"] });
}
