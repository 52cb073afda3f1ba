import { sleep } from "@muster/base";
import { type StatusWord, statusWords, type WatchRunsResponseInit } from "@muster/protocol";
import type { Call } from "@muster/runtime";
import type { Dependencies } from "../dependencies.ts";
import { toRunSummary } from "../job-message.ts";
import type { IdentifiedRun } from "../job-store.ts";
import type { StoredJob } from "../stored.ts";
import { JobVisibility } from "../visibility.ts";

const runsPerMessage = 5000;
/** Changes gather for this long, so that a busy job costs a watcher few messages. */
const gatherMs = 30;
/** Nothing wakes a watcher when a job is relabelled or expires, or when a run is sent or held. */
const pollMs = 1000;
/** After reading all of a job's runs, a watcher leaves Redis alone for this many times as long as that took. */
const restFactor = 10;

/**
 * Follows the runs that the job's new events name. Some changes of status have no event, but they show in the job's
 * counts. When those differ from what has been sent, every run is read again.
 */
export async function* watchRuns(id: string, call: Call, deps: Dependencies): AsyncGenerator<WatchRunsResponseInit> {
  const { store, wakeups } = deps;
  const visibility = new JobVisibility(call, deps);
  const subscription = wakeups.subscribe(id, call.signal);
  const known = new Map<string, StatusWord>();
  let [cursor, lastJob, nextScanAt] = ["", "", 0];
  for (;;) {
    const { job, runs, more, ...position } = await store.changedRuns(id, cursor);
    cursor = position.cursor;
    const changed = record(known, runs);
    const isStale = !more && !countsMatch(known, job);
    if (isStale && performance.now() >= nextScanAt) {
      const since = performance.now();
      for (const run of record(known, await store.allRuns(id))) changed.push(run);
      nextScanAt = performance.now() + restFactor * (performance.now() - since);
    }

    // The counts that a token with a scope sees take a pass over its members, so they are found only if there is news.
    const state = JSON.stringify([job.revision, job.counts, job.erased]);
    if (changed.length > 0 || state !== lastJob) {
      const message = visibility.toMessage(await visibility.view(job));
      const seen = await visibility.membersIn(job);
      const summaries = changed.filter(({ uid }) => seen?.has(uid) ?? true).map(toRunSummary);
      do yield { job: message, runs: summaries.splice(0, runsPerMessage) };
      while (summaries.length > 0);
      lastJob = state;
    }
    if (more) continue;
    await sleep(gatherMs, call.signal);
    await subscription.wait(call.signal, isStale ? Math.max(1, nextScanAt - performance.now()) : pollMs);
  }
}

/** Returns the runs whose status was not known. */
function record(known: Map<string, StatusWord>, runs: readonly IdentifiedRun[]): IdentifiedRun[] {
  return runs.filter(({ uid, status }) => known.get(uid) !== status && known.set(uid, status));
}

function countsMatch(known: ReadonlyMap<string, StatusWord>, { counts }: StoredJob): boolean {
  const tally = { ...counts };
  for (const status of known.values()) tally[status] -= 1;
  return statusWords.every((status) => tally[status] === 0);
}
