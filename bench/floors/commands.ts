import { connect, type Mesh } from "@muster/client";
import { runToEnd } from "../../test/support/process.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { succeeded } from "../peers/testbed.ts";
import type { Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";

const agents = ["host-1", "host-2", "host-3", "host-4", "host-5"];
/** How many lines a listing has by default. */
const pageSize = 20;

interface Everyday {
  /** What follows `muster` on the command line. */
  readonly args: readonly string[];
  /** Matches once for each item that the command must print. */
  readonly item: RegExp;
  readonly count: number;
  /** Asks the library for the same, and returns the items. Absent if the command needs no mesh. */
  readonly call?: (mesh: Mesh) => Promise<readonly unknown[]>;
}

function everydayCommands(jobId: string): Record<string, Everyday> {
  const results = { item: /^host-\d: succeeded/gm, count: agents.length };
  const page = { item: /^[0-9a-f]{8,} /gm, count: pageSize };
  const listing = { limit: pageSize, topLevel: true };
  const successes = async (job: ReturnType<Mesh["run"]>) =>
    (await job.results()).filter(({ status }) => status === "succeeded");
  return {
    "--version": { args: ["--version"], item: /^\d+\.\d+\.\d+/gm, count: 1 },
    whoami: { args: ["whoami"], item: /^role:? +admin/gm, count: 1, call: async (mesh) => [await mesh.whoami()] },
    agents: {
      args: ["agents"],
      item: /^host-\d +online/gm,
      count: agents.length,
      call: async (mesh) => (await mesh.members()).members,
    },
    "job list": { args: ["job", "list"], ...page, call: async (mesh) => (await mesh.jobs(listing)).jobs },
    "job show": {
      args: ["job", "show", jobId],
      ...results,
      call: (mesh) => successes(mesh.watch(jobId, { snapshot: true })),
    },
    history: {
      args: ["history", "host-1"],
      ...page,
      call: async (mesh) => (await mesh.history("host-1", listing)).runs,
    },
    run: { args: ["run", "*", "test.ping"], ...results, call: (mesh) => successes(mesh.run("*", "test.ping")) },
    sh: {
      args: ["sh", "*", "true"],
      ...results,
      call: (mesh) => successes(mesh.run("*", "cmd.run", { args: ["true"] })),
    },
  };
}

/** What each everyday command adds to the least that it could take: Node's own start, and then its call. */
export async function commands(rounds: number): Promise<Row[]> {
  const mesh = await TestMesh.start({ split: true, agents });
  try {
    for (let i = 0; i < pageSize; i++) await mesh.client.run("*", "test.ping").results();
    const job = mesh.client.run("*", "test.ping");
    await job.results();
    const rows: Row[] = [];
    for (const [name, command] of Object.entries(everydayCommands(await job.id))) {
      const times = await timeInterleaved(
        { whole: () => runCommand(mesh, command), floor: () => runFloor(mesh, command) },
        { rounds: 5 * rounds, warmUps: 3 },
      );
      rows.push({
        work: `\`muster ${name}\``,
        against: command.call ? "bare Node's start, plus its call" : "bare Node's start",
        unit: "ms",
        ours: times.whole,
        theirs: times.floor,
        goal: { plus: 100 },
      });
    }
    return rows;
  } finally {
    await mesh.stop();
  }
}

async function runCommand(mesh: TestMesh, { args, item, count }: Everyday): Promise<void> {
  const output = succeeded(await mesh.muster(...args));
  checkAnswer(output.match(item)?.length === count, output);
}

/** The call has a new connection, as a command does. But it is made from this process, which has the library loaded. */
async function runFloor({ dir }: TestMesh, { args, call, count }: Everyday): Promise<void> {
  succeeded(await runToEnd(process.execPath, ["-e", "0"]));
  if (!call) return;
  const client = await connect({ dir });
  const items = await call(client).finally(() => client.close());
  checkAnswer(items.length === count, `the call of ${args.join(" ")}`);
}
