import { Backoff, messageOf } from "@muster/base";
import {
  checkStatus,
  failAsTooOld,
  guardMethods,
  hasCode,
  invalid,
  MusterError,
  type StatusWord,
  statusWords,
  toRunStatus,
  type WatchJobRequestInit,
  type WatchStepResponse,
} from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import type { Connection } from "./connection.ts";
import { checkFilters } from "./fields.ts";
import { type JobEvent, type Result, ResultAssembler } from "./job-events.ts";
import { type Job, toJob } from "./jobs.ts";
import type { Published } from "./publish.ts";
import type { UnknownKey } from "./selection.ts";

/** Which of a job's events to get. */
export interface WatchFilter {
  /** Stop after what is stored now. */
  readonly snapshot?: boolean | undefined;
  /** Only those of the member with this id. */
  readonly member?: string | undefined;
  /** With `snapshot`: only those of the runs that have one of these statuses now. */
  readonly statuses?: readonly StatusWord[] | undefined;
}

interface WatchOptions extends WatchFilter {
  /** The job is known to exist, so the watcher waits for the mesh even if its first call fails. */
  readonly known?: boolean;
  /** In place of the RPC WatchJob. */
  readonly watch?: (request: WatchJobRequestInit, options: CallOptions) => AsyncIterable<WatchStepResponse>;
  /** Stops this end of the job's transfers. */
  readonly abandon?: () => void;
  /** Told of the job as a loop begins or resumes. */
  readonly begin?: (job: Job, grantId: string) => void;
  /** Told that a loop has ended, or been left. */
  readonly end?: () => void;
  /** Is applied to each result before the caller sees it. It may turn a success into a failure. */
  readonly finish?: (result: Result, grantId: string) => Promise<Result>;
}

/**
 * A job in the mesh. Iterate it for the results, as they arrive; each loop starts from the job's
 * beginning and ends when every member has one. Leaving a loop does not cancel the job.
 */
export class JobHandle implements AsyncIterable<Result> {
  readonly #connection: Connection;
  readonly #published: Promise<Published>;
  readonly #watching: WatchOptions;

  static {
    guardMethods(JobHandle, { results: [], events: [], cancel: [], pause: [], resume: [] });
  }

  constructor(connection: Connection, published: Promise<Published>, watching: WatchOptions = { known: true }) {
    this.#connection = connection;
    this.#published = connection.finishBeforeClose(published);
    this.#watching = watching;
  }

  /** The job's id, once the mesh has stored it. Rejects if the job was refused. */
  get id(): Promise<string> {
    return this.#published.then(({ jobId }) => jobId);
  }

  /** The ids in the target's `L@` lists that belong to no member. */
  get unknownIds(): Promise<readonly string[]> {
    return this.#published.then(({ unknownIds = [] }) => unknownIds);
  }

  /** The labels and facts in the target that no member has. To have such a job refused, give it `strict`. */
  get unknownKeys(): Promise<readonly UnknownKey[]> {
    return this.#published.then(({ unknownKeys = [] }) => unknownKeys);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Result> {
    for await (const event of this.events()) if (event.type === "result") yield event.result;
  }

  /** Every member's latest result, once the job has ended. */
  async results(): Promise<Result[]> {
    const latest = new Map<string, Result>();
    for await (const result of this) latest.set(result.agent, result);
    return [...latest.values()];
  }

  /** All that happens, output included, with no gap and no repeat even if the mesh restarts. */
  async *events(): AsyncGenerator<JobEvent> {
    const connection = this.#connection;
    const { jobId, takeStream } = await this.#published;
    const { snapshot, member, known, begin, end, finish, watch = connection.jobs.WatchJob } = this.#watching;
    checkFilters({ member });
    const statuses = this.#watching.statuses?.map((status) => toRunStatus(checkStatus(status, statusWords)));
    if (statuses?.length === 0) throw invalid("the list of statuses is empty");
    const assembler = new ResultAssembler();
    const backoff = new Backoff(100, 1000);
    let job: Job | undefined;
    let grantId = "";
    let failedByClient = 0;
    let awaySince: number | undefined;

    try {
      for (let cursor = ""; ; await backoff.wait(connection.options.signal)) {
        try {
          for await (const response of takeStream?.() ??
            watch({ jobId: job?.id ?? jobId, cursor, snapshot, member, statuses }, connection.options)) {
            // The first message has the job, and comes before its events. So does the last, and it comes after them.
            const isFirst = job === undefined || awaySince !== undefined;
            const wasPaused = job?.paused;
            job = response.job ? toJob(response.job) : (job ?? toJob(null));
            grantId = response.job?.grantId ?? grantId;
            awaySince = undefined;
            backoff.reset();
            if (isFirst) begin?.(job, grantId);
            if (isFirst || (job.paused !== wasPaused && job.state === "running")) yield { type: "job", job };
            for (const message of response.events) {
              const event = assembler.take(message, job);
              cursor = message.cursor;
              if (finish && event?.type === "result") {
                const result = await finish(event.result, grantId).catch((error: unknown) =>
                  Promise.reject(new NotRetried(error)),
                );
                failedByClient += Number(result.status !== event.result.status);
                yield { ...event, result };
              } else if (event) yield event;
            }
          }
          yield { type: "job", job: withFailures(job ?? toJob(null), failedByClient) };
          return;
        } catch (cause) {
          if (cause instanceof NotRetried) throw cause.error;
          const isKnownJob = known || job !== undefined;
          if (hasCode(cause, "NOT_FOUND") && isKnownJob && awaySince !== undefined) {
            throw new MusterError("DATA_LOSS", `the mesh came back without the job ${jobId}, which may have run`, {
              cause,
              details: { jobId },
            });
          }
          if (!hasCode(cause, "UNAVAILABLE")) throw cause;
          if (isKnownJob && awaySince === undefined) yield { type: "interrupted", reason: messageOf(cause) };
          awaySince ??= performance.now();
          if (performance.now() - awaySince < (isKnownJob ? connection.resumeMs : connection.retryMs)) continue;
          throw isKnownJob
            ? new MusterError("UNAVAILABLE", `${messageOf(cause)}; the job ${jobId} goes on`, {
                cause,
                details: { jobId },
              })
            : cause;
        }
      }
    } finally {
      end?.();
    }
  }

  /** Skips the runs that have not started and stops the others. It returns at once: the results say what stopped. */
  async cancel(): Promise<Job> {
    this.#watching.abandon?.();
    return this.#control("CancelJob");
  }

  /** Has a rollout start no more runs until `resume`. The runs that are under way go on. */
  async pause(): Promise<Job> {
    return this.#control("PauseJob");
  }

  async resume(): Promise<Job> {
    return this.#control("ResumeJob");
  }

  async #control(rpc: "CancelJob" | "PauseJob" | "ResumeJob"): Promise<Job> {
    const jobId = await this.id;
    const { jobs, resumeMs, retryMs } = this.#connection;
    const retryForMs = this.#watching.known ? resumeMs : retryMs;
    const answer = this.#connection.repeat((options) => jobs[rpc]({ jobId }, options), retryForMs);
    return toJob((await answer.catch(failAsTooOld("pausing a rollout"))).job);
  }
}

/** Wraps an error that the watcher must not retry, since the cursor is already past the result that it concerns. */
class NotRetried {
  readonly error: unknown;

  constructor(error: unknown) {
    this.error = error;
  }
}

function withFailures(job: Job, count: number): Job {
  const { succeeded, failed } = job.counts;
  return count === 0
    ? job
    : { ...job, state: "failed", counts: { ...job.counts, succeeded: succeeded - count, failed: failed + count } };
}
