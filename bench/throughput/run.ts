import { sleep } from "@muster/base";
import { releasedCommit, todaysBuild } from "../../test/support/release.ts";
import type { Row, Spread } from "../row.ts";
import { type Candidate, checkAnswer, rounded, timeInterleaved } from "../timing.ts";
import { type Connect, withDevMesh } from "./dev-mesh.ts";
import { releasedBuild } from "./released-build.ts";

const [agents, callers, jobsPerRound] = [20, 50, 2000];

/** Small jobs a second, on this build's `muster dev` and on the release's. One idles while the other is timed. */
export async function throughput(rounds: number): Promise<Row[]> {
  const times = await withDevMesh(await releasedBuild(), agents, (released) =>
    withDevMesh(todaysBuild, agents, async (today) =>
      timeInterleaved(
        { today: await loadOn(today), released: await loadOn(released) },
        // Agents still have to hear that their results are stored, and the next candidate must not pay for that.
        { rounds, before: () => sleep(1000) },
      ),
    ),
  );
  return [
    {
      work: `small jobs from ${callers} callers, ${agents} agents`,
      against: `the release, ${releasedCommit}`,
      unit: "jobs/s",
      ours: rateOf(times.today),
      theirs: rateOf(times.released),
      goal: { faster: 3 },
    },
  ];
}

/** Each job pings one agent. Each caller has its own connection, and waits for one result before its next job. */
async function loadOn(connect: Connect): Promise<Candidate> {
  const clients = await Promise.all(Array.from({ length: callers }, connect));
  const targets = Array.from({ length: jobsPerRound }, (_, i) => `dev-${(i % agents) + 1}`);
  return () => {
    const queue = targets.values();
    return Promise.all(
      clients.map(async (client) => {
        for (const target of queue) {
          const [result] = await client.run(target, "test.ping").results();
          checkAnswer(result?.agent === target && result.value === true, `the ping of ${target}`);
        }
      }),
    );
  };
}

function rateOf({ median, min, max }: Spread): Spread {
  const perSecond = (roundMs: number): number => rounded((1000 * jobsPerRound) / roundMs);
  return { median: perSecond(median), min: perSecond(max), max: perSecond(min) };
}
