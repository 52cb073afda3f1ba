import {
  codecOf,
  fromMs,
  type JobInit,
  type JobPolicyInit,
  type JobState,
  type RunSummaryInit,
  toRunStatus,
} from "@muster/protocol";
import type { PayloadCipher } from "./payload-cipher.ts";
import { isWithheld, mayReadPrivate, type Reader } from "./reader.ts";
import { alwaysSecret, type StoredJob, type StoredRun } from "./stored.ts";

const policies = codecOf("JobPolicy");

const stopReasons = {
  cancelled: "STOP_REASON_CANCELLED",
  failures: "STOP_REASON_TOO_MANY_FAILURES",
  canary: "STOP_REASON_CANARY_FAILED",
} as const;

export function stateOf({ finishedAt, counts, total }: StoredJob): JobState {
  if (finishedAt === undefined) return "JOB_STATE_RUNNING";
  return counts.succeeded === total ? "JOB_STATE_SUCCEEDED" : "JOB_STATE_FAILED";
}

export function toJobMessage(job: StoredJob, reader: Reader, cipher: PayloadCipher): JobInit {
  const { id, target, publisher, retryOf, parent, paused, play, secretPreview } = job;
  const { queued, held, sent, timed_out: timedOut, ...counts } = job.counts;
  const isRevealed = secretPreview && mayReadPrivate(job, reader);
  return {
    id,
    target,
    function: job.function,
    preview: isRevealed ? String(cipher.decrypt(alwaysSecret(id), Buffer.from(secretPreview, "base64"))) : job.preview,
    title: job.title,
    labels: job.labels,
    annotations: job.annotations,
    revision: job.revision,
    changed: job.changed,
    publisher,
    retryOf,
    parent,
    paused,
    play,
    grantId: job.owner === reader.uid ? job.grantId : undefined,
    state: stateOf(job),
    counts: { ...counts, total: job.total, waiting: queued + held + sent, timedOut },
    createdAt: fromMs(job.createdAt),
    finishedAt: fromMs(job.finishedAt),
    policy: policyOf(job),
    stopReason: job.stopped && stopReasons[job.stopped],
    withheld: isWithheld(job, reader),
  };
}

export function toRunSummary({ id, uid, status, canary }: StoredRun & { readonly uid: string }): RunSummaryInit {
  return { agent: id, uid, status: toRunStatus(status), canary };
}

function policyOf(job: StoredJob): JobPolicyInit {
  const { sensitive, batchPercent, maxFailures } = job;
  if (job.policy !== undefined) {
    const policy = policies.decode(Buffer.from(job.policy, "base64"));
    // A reader who may not see the target may not see the canaries' either.
    return policy.rollout && job.target === "" ? { ...policy, rollout: { ...policy.rollout, canary: "" } } : policy;
  }
  const batch = job.window ?? job.batch;
  const size = batchPercent === undefined ? { batch } : { batchPercent };
  return { sensitive, waitOnline: fromMs(job.waitOnlineMs), rollout: batch ? { ...size, maxFailures } : null };
}
