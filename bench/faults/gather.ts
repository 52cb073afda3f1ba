import { readFileSync } from "node:fs";
import { Connection } from "../../packages/client/src/connection.ts";
import { findSettings } from "../../packages/client/src/settings.ts";
import { persist } from "../persist.ts";
import { Accounts } from "./account.ts";
import type { Evidence } from "./check.ts";
import { parseLedger } from "./command.ts";
import type { Saboteur } from "./saboteur.ts";
import type { Stage } from "./stage.ts";
import type { Workload } from "./workload.ts";

/** Reads every job again from its beginning, and sets each run beside what was watched and what really happened. */
export async function gatherEvidence(workload: Workload, stage: Stage, saboteur: Saboteur): Promise<Evidence[]> {
  const { mesh, members, agentOf } = stage;
  const connection = new Connection(findSettings({ dir: mesh.dir }, {}), {});
  const read = async (jobId: string): Promise<Accounts> => {
    const accounts = new Accounts();
    for await (const { events } of connection.jobs.WatchJob({ jobId, snapshot: true }, connection.options)) {
      for (const message of events) accounts.addMessage(message);
    }
    return accounts;
  };

  const placeOf = (member: string): Evidence["place"] =>
    member === members.absent ? "absent" : members.contexts.includes(member) ? "context" : "agent";

  const runs: Omit<Evidence, "trace" | "copy">[] = [];
  try {
    for (const { plan: job, id, live, beganAt, endedAt = Number.POSITIVE_INFINITY } of workload.jobs) {
      const stored = await persist(() => read(id));
      for (const member of job.members) {
        // A run that its watcher left as lost stayed open.
        const openUntil = live.of(member).results.at(-1)?.status === "lost" ? Number.POSITIVE_INFINITY : endedAt;
        const faults = saboteur.faultsOf(agentOf(member), beganAt, openUntil);
        const accounts = { live: live.of(member), stored: stored.of(member) };
        runs.push({ job, member, place: placeOf(member), faults, watchedMs: endedAt - beganAt, ...accounts });
      }
    }
  } finally {
    await connection.close();
  }
  // Read last, so that a run which starts after its result was given has the most time to show.
  const traceOf = parseLedger(readFileSync(workload.ledgerPath, "utf8"));
  return runs.map((run) => ({ ...run, trace: traceOf(run.job, run.member), copy: workload.files.copyOf(run.job) }));
}
