import { sleep } from "@muster/base";
import type { Mesh } from "@muster/client";
import { TestMesh } from "../test/support/test-mesh.ts";
import { addOldJobs } from "./old-jobs.ts";
import type { Row } from "./row.ts";
import { checkAnswer, timeInterleaved } from "./timing.ts";

const ids = Array.from({ length: 10 }, (_, i) => `web-${i}`);
const labels = { release: "old" };

interface Testbed {
  readonly client: Mesh;
  /** When the first thousand runs had been stored. */
  readonly until: Date;
  readonly firstId: string;
}

/**
 * Times the same questions among a thousand runs and among a million. Both meshes begin with the same thousand, so
 * that in the large one most answers lie behind all the other jobs.
 */
export async function history(rounds: number): Promise<Row[]> {
  const meshes = [await TestMesh.start(), await TestMesh.start()] as const;
  try {
    const [small, large] = [await fill(meshes[0], 0), await fill(meshes[1], 99_900)];
    const compare = async (work: string, ask: (testbed: Testbed) => Promise<unknown[]>): Promise<Row> => {
      const on = (testbed: Testbed) => async () => checkAnswer((await ask(testbed)).length > 0, work);
      const times = await timeInterleaved({ ours: on(large), theirs: on(small) }, { rounds: 30 * rounds, warmUps: 30 });
      return { work: `${work}, among 1000000 runs`, against: "among 1000", unit: "ms", ...times };
    };
    const limit = 20;
    return [
      await compare("a member's history", async ({ client }) => (await client.history("web-1", { limit })).runs),
      await compare(
        "listing jobs by member",
        async ({ client }) => (await client.jobs({ member: "web-0", limit })).jobs,
      ),
      await compare("listing jobs by label", async ({ client }) => (await client.jobs({ labels, limit })).jobs),
      await compare("listing jobs by time", async ({ client, until }) => (await client.jobs({ until, limit })).jobs),
      await compare("finding a job by a prefix", async ({ client, firstId }) => [
        await client.job(firstId.slice(0, 12)),
      ]),
    ];
  } finally {
    await Promise.all(meshes.map((mesh) => mesh.stop()));
  }
}

async function fill(mesh: TestMesh, laterJobs: number): Promise<Testbed> {
  const { client } = mesh;
  await addOldJobs(mesh, 100, { members: ids, labels });
  const [first] = (await client.jobs({ limit: 1 })).jobs;
  await sleep(2);
  const until = new Date();
  await addOldJobs(mesh, laterJobs, { members: [...ids.slice(1), "db-1"], labels: { release: "new" } });
  return { client, until, firstId: first?.id ?? "" };
}
