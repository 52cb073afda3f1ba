import { type Job as JobMessage, type JobState, MusterError, type RunCounts, type StatusWord } from "@muster/protocol";
import { compact, pairsOrNothing, type TimeSpan, toIsoTime } from "./fields.ts";

/** A job's runs by status. The others add up to `total`. */
export interface JobCounts {
  readonly total: number;
  /** Not known to have started. */
  readonly waiting: number;
  readonly running: number;
  readonly succeeded: number;
  readonly failed: number;
  readonly timed_out: number;
  readonly cancelled: number;
  readonly unreachable: number;
  readonly skipped: number;
  readonly lost: number;
}

export interface Job {
  readonly id: string;
  /** `succeeded` only if every run did. */
  readonly state: "running" | "succeeded" | "failed";
  readonly target: string;
  readonly function: string;
  /** The beginning of its arguments. Empty for a sensitive job, and for a module's that the caller may not read. */
  readonly preview: string;
  readonly title?: string;
  /** `labels` and `annotations` are absent if the job has none. */
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  /** Grows each time the job gets an entry in the log of changes. */
  readonly revision: number;
  /** The name of the token that published it. */
  readonly publisher: string;
  readonly counts: JobCounts;
  /** How many runs returned a value that has `changed: true`, if any did. */
  readonly changed?: number;
  /** RFC 3339. */
  readonly createdAt: string;
  readonly finishedAt?: string;
  readonly sensitive: boolean;
  /** Whether its arguments and output are kept from this caller, or have been erased. */
  readonly withheld: boolean;
  /** Why it released no more runs, if it was stopped. */
  readonly stopped?: "cancelled" | "too_many_failures" | "canary_failed";
  readonly retryOf?: string;
  /** Set while its rollout is paused. */
  readonly paused?: true;
  /** Set for the record of a play. */
  readonly play?: true;
  /** The id of the play that it is a step of. */
  readonly parent?: string;
}

export interface JobFilter extends TimeSpan {
  readonly state?: Job["state"] | undefined;
  readonly function?: string | undefined;
  /** The name of a token. */
  readonly publisher?: string | undefined;
  /** The id of a member that the job has a run on. */
  readonly member?: string | undefined;
  /** The job must have all of them. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
  /** The id of a play. */
  readonly parent?: string | undefined;
  /** Leave out the jobs that have a parent, so that a play is listed once. */
  readonly topLevel?: boolean | undefined;
}

/** Where one member's run stands: `queued`, `held`, `sent`, `running`, or its result. */
export interface RunState {
  readonly agent: string;
  readonly status: StatusWord;
}

export function toJobState(state: Job["state"] | undefined): JobState {
  return `JOB_STATE_${(state ?? "unspecified").toUpperCase()}` as JobState;
}

export function fromJobState(state: JobState): Job["state"] {
  return state.replace("JOB_STATE_", "").toLowerCase() as Job["state"];
}

export function toCounts({ timedOut, ...counts }: RunCounts): JobCounts {
  return { ...counts, timed_out: timedOut };
}

export function toJob(message: JobMessage | null): Job {
  if (!message?.counts) throw new MusterError("INTERNAL", "the mesh answered without the job");
  const { id, target, preview, publisher, withheld, stopReason } = message;
  return compact({
    id,
    state: fromJobState(message.state),
    target,
    function: message.function,
    preview,
    title: message.title || undefined,
    labels: pairsOrNothing(message.labels),
    annotations: pairsOrNothing(message.annotations),
    revision: message.revision,
    changed: message.changed || undefined,
    publisher,
    counts: toCounts(message.counts),
    createdAt: toIsoTime(message.createdAt) ?? "",
    finishedAt: toIsoTime(message.finishedAt),
    sensitive: message.policy?.sensitive ?? false,
    withheld,
    stopped: (
      {
        STOP_REASON_CANCELLED: "cancelled",
        STOP_REASON_TOO_MANY_FAILURES: "too_many_failures",
        STOP_REASON_CANARY_FAILED: "canary_failed",
        STOP_REASON_UNSPECIFIED: undefined,
      } as const
    )[stopReason],
    retryOf: message.retryOf || undefined,
    paused: message.paused || undefined,
    play: message.play || undefined,
    parent: message.parent || undefined,
  });
}
