import { fromMs, type JobInit, type JobState } from "@muster/protocol";
import { isWithheld } from "./job-store.ts";
import type { StoredJob } from "./stored.ts";

export function stateOf({ finishedAt, counts, total }: StoredJob): JobState {
  if (finishedAt === undefined) return "JOB_STATE_RUNNING";
  return counts.succeeded === total ? "JOB_STATE_SUCCEEDED" : "JOB_STATE_FAILED";
}

/** `reader` is the uid of the caller's token. */
export function toJobMessage(job: StoredJob, reader: string): JobInit {
  const { id, target, preview, publisher, retryOf, sensitive, batch, batchPercent, maxFailures } = job;
  const { queued, held, sent, timed_out: timedOut, ...counts } = job.counts;
  const size = batchPercent === undefined ? { batch } : { batchPercent };
  return {
    id,
    target,
    function: job.function,
    preview,
    title: job.title,
    labels: job.labels,
    annotations: job.annotations,
    revision: job.revision,
    changed: job.changed,
    publisher,
    retryOf,
    grantId: job.owner === reader ? job.grantId : undefined,
    state: stateOf(job),
    counts: { ...counts, total: job.total, waiting: queued + held + sent, timedOut },
    createdAt: fromMs(job.createdAt),
    finishedAt: fromMs(job.finishedAt),
    policy: { sensitive, waitOnline: fromMs(job.waitOnlineMs), rollout: batch ? { ...size, maxFailures } : null },
    stopReason:
      job.stopped && (job.stopped === "cancelled" ? "STOP_REASON_CANCELLED" : "STOP_REASON_TOO_MANY_FAILURES"),
    withheld: isWithheld(job, reader),
  };
}
