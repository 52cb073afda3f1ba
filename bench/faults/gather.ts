import { readFileSync } from "node:fs";
import { Connection } from "../../packages/client/src/connection.ts";
import { findSettings } from "../../packages/client/src/settings.ts";
import { retryWhileUnavailable } from "../retry.ts";
import type { Evidence } from "./check.ts";
import { parseLedger } from "./command.ts";
import type { FaultInjector } from "./fault-injector.ts";
import { Observations } from "./observations.ts";
import type { FaultTestbed } from "./testbed.ts";
import type { Workload } from "./workload.ts";

/** Reads every job again from its start, and pairs each run with what its watcher saw and what really happened. */
export async function gatherEvidence(
  workload: Workload,
  testbed: FaultTestbed,
  injector: FaultInjector,
): Promise<Evidence[]> {
  const { mesh, members, agentOf } = testbed;
  const connection = new Connection(findSettings({ dir: mesh.dir }, {}), {});
  const read = async (jobId: string): Promise<Observations> => {
    const observations = new Observations();
    for await (const { events } of connection.jobs.WatchJob({ jobId, snapshot: true }, connection.options)) {
      for (const message of events) observations.addMessage(message);
    }
    return observations;
  };

  const memberKindOf = (member: string): Evidence["memberKind"] =>
    member === members.absent ? "absent" : members.contexts.includes(member) ? "context" : "agent";

  const runs: Omit<Evidence, "trace" | "copy">[] = [];
  try {
    for (const { plan: job, id, live, beganAt, endedAt = Number.POSITIVE_INFINITY } of workload.jobs) {
      const stored = await retryWhileUnavailable(() => read(id));
      for (const member of job.members) {
        // A run that its watcher left as lost stayed open.
        const openUntil = live.of(member).results.at(-1)?.status === "lost" ? Number.POSITIVE_INFINITY : endedAt;
        const faults = injector.faultsOf(agentOf(member), beganAt, openUntil);
        const observations = { live: live.of(member), stored: stored.of(member) };
        runs.push({
          job,
          member,
          memberKind: memberKindOf(member),
          faults,
          watchedMs: endedAt - beganAt,
          ...observations,
        });
      }
    }
  } finally {
    await connection.close();
  }
  // Read last, so that a run which starts after its result was given has the most time to show.
  const traceOf = parseLedger(readFileSync(workload.ledgerPath, "utf8"));
  return runs.map((run) => ({ ...run, trace: traceOf(run.job, run.member), copy: workload.files.copyOf(run.job) }));
}
