import { readFileSync } from "node:fs";
import { Connection } from "../../packages/client/src/connection.ts";
import { findSettings } from "../../packages/client/src/settings.ts";
import { persist } from "../persist.ts";
import { Accounts } from "./account.ts";
import type { Evidence } from "./check.ts";
import { parseLedger } from "./command.ts";
import type { PublishedJob } from "./workload.ts";

/** Reads every job again from its beginning, and sets each run beside what was watched and what the ledger says. */
export async function gatherEvidence(
  jobs: readonly PublishedJob[],
  meshDir: string,
  ledgerPath: string,
): Promise<Evidence[]> {
  const connection = new Connection(findSettings({ dir: meshDir }, {}), {});
  const read = async (jobId: string): Promise<Accounts> => {
    const accounts = new Accounts();
    for await (const { events } of connection.jobs.WatchJob({ jobId, snapshot: true }, connection.options)) {
      for (const message of events) accounts.addMessage(message);
    }
    return accounts;
  };

  const runs: Omit<Evidence, "trace">[] = [];
  try {
    for (const { plan: job, id, live } of jobs) {
      const stored = await persist(() => read(id));
      runs.push(...job.members.map((member) => ({ job, member, live: live.of(member), stored: stored.of(member) })));
    }
  } finally {
    await connection.close();
  }
  // Read last, so that a run which starts after its result was given has the most time to show.
  const traceOf = parseLedger(readFileSync(ledgerPath, "utf8"));
  return runs.map((run) => ({ ...run, trace: traceOf(run.job, run.member) }));
}
