import { Backoff, excerpt, messageOf } from "@muster/base";
import { hasCode, hasReason, limits, type MusterError } from "@muster/protocol";
import type { OpenJob, Report, StepResult } from "@muster/runbook";
import type { CallOptions } from "@muster/transport";
import pLimit from "p-limit";
import type { Dependencies } from "../dependencies.ts";
import { actingFor } from "../peers.ts";
import { isRefusal, jobExists, publishOnce } from "../publish-once.ts";
import { callerOf, jobIdOfStep, requestOf, runnersOf } from "./job-of-step.ts";
import type { LoadedExecution } from "./loaded-execution.ts";
import { RunReader } from "./run-reader.ts";

/** A step that differs for each member is a job for each, and they must not all ask at once. */
const publishing = pLimit(32);

const removed: StepResult = { status: "unreachable", reason: "member_removed", error: "the member was removed" };
const expired: StepResult = { status: "lost", reason: "record_lost", error: "the step's job has expired unread" };

/** Publishes the job of one intent, and reports its results. */
export class StepJob {
  readonly job: OpenJob;
  readonly #deps: Dependencies;
  readonly #execution: LoadedExecution;
  readonly #id: string;
  readonly #options: CallOptions & { readonly signal: AbortSignal };
  readonly #stopped = new AbortController();
  readonly #onReport: (report: Report) => void;
  /** The members whose true result has yet to be reported, by the id of the member that runs it. */
  readonly #awaited: Map<string, { readonly member: number }>;
  #isStored: Promise<boolean> | undefined;
  #cancelled: Promise<unknown> | undefined;
  #isCancelling = false;

  constructor(deps: Dependencies, execution: LoadedExecution, job: OpenJob, onReport: (report: Report) => void) {
    const { record } = execution;
    const { signal } = this.#stopped;
    this.job = job;
    this.#deps = deps;
    this.#execution = execution;
    this.#id = jobIdOfStep(record, job.request);
    this.#options = { ...actingFor({ ...record, caller: callerOf(record), signal }), signal };
    this.#onReport = onReport;
    this.#awaited = runnersOf(execution, job);
  }

  /** `isFresh` says that this driver has just stored the intent, so that nobody can have published it. */
  async run(isFresh: boolean): Promise<void> {
    this.#isStored = this.#store(isFresh).then((instead) => {
      if (instead) this.#endAll(instead);
      return instead === undefined;
    });
    try {
      if (await this.#isStored) await this.#follow();
    } catch (error) {
      if (!this.#stopped.signal.aborted) throw error;
    }
  }

  /** Settles once the job is cancelled, or is known not to exist. Safe to repeat. */
  cancel(): Promise<unknown> {
    this.#isCancelling = true;
    const cancel = async (): Promise<void> => {
      if (!(await this.#isStored)) return;
      await this.#deps.peers.jobs.CancelJob({ jobId: this.#id }, this.#options).catch((error: unknown) => {
        if (!hasCode(error, "NOT_FOUND")) throw error;
      });
    };
    this.#cancelled ??= cancel();
    return this.#cancelled;
  }

  stop(): void {
    this.#stopped.abort();
  }

  /** Returns nothing if the job exists. If it never will, this returns the result that each member gets instead. */
  async #store(isFresh: boolean): Promise<StepResult | undefined> {
    const { peers, clock, config, log } = this.#deps;
    const { run } = this.job;
    if (!isFresh) {
      if (await jobExists(peers, this.#id, this.#options)) return undefined;
      // It may have run and expired while no replica was looking.
      if (run.status === "lost" || clock.now - (run.requestedAt ?? 0) > config.retentionMs) return expired;
    }
    let isInDoubt = !isFresh;
    for (const backoff = new Backoff(100, 2000); ; await backoff.wait(this.#options.signal)) {
      if (this.#isCancelling && !isInDoubt) return { status: "skipped", reason: "cancelled" };
      try {
        const refusal = await publishing(() => this.#publish());
        return refusal && this.#resultOf(refusal);
      } catch (error) {
        this.#options.signal.throwIfAborted();
        // A full Redis still finds a job that it has, so this refusal also says that there is none.
        isInDoubt = !hasCode(error, "RESOURCE_EXHAUSTED") && (isInDoubt || !hasReason(error, "not_sent"));
        const level = hasCode(error, "UNAVAILABLE") ? "debug" : "warn";
        log[level]({ execution: this.#execution.record.id }, `cannot publish a step yet: ${messageOf(error)}`);
      }
    }
  }

  async #publish(): Promise<MusterError | undefined> {
    const execution = this.#execution;
    try {
      const request = requestOf(execution, this.job);
      return await publishOnce(this.#deps.peers, callerOf(execution.record).uid, request, this.#options);
    } catch (error) {
      if (isRefusal(error)) return error;
      throw error;
    }
  }

  #resultOf(refusal: MusterError): StepResult {
    if (refusal.reason === "no_members") return removed;
    // The publisher's sentences never repeat a value.
    return { status: "failed", reason: "job_refused", error: excerpt(refusal.message, limits.stepErrorLength) };
  }

  /** A job with a lost run has ended, and so has its stream. The truth is then asked for from time to time. */
  async #follow(): Promise<void> {
    const { engine, plan } = this.#execution;
    const needed = engine.outputNeededOf(plan, this.job);
    const readers = new Map<string, RunReader>();
    const lost = new Set<string>();
    const job = { sensitive: plan.sensitive, withheld: false };
    let cursor = "";
    for (const backoff = new Backoff(100, 5000); this.#awaited.size > 0; await backoff.wait(this.#options.signal)) {
      try {
        for await (const response of this.#deps.peers.jobs.WatchJob({ jobId: this.#id, cursor }, this.#options)) {
          job.withheld = response.job?.withheld ?? job.withheld;
          if (response.events.length > 0) backoff.reset();
          for (const { agent, output, result, ...event } of response.events) {
            const [awaited, reader] = [this.#awaited.get(agent), readers.get(agent) ?? new RunReader(needed)];
            cursor = event.cursor;
            if (awaited && output && needed.length > 0) readers.set(agent, reader).get(agent)?.add(output);
            if (!awaited || !result) continue;
            this.#onReport({ request: this.job.request, member: awaited.member, ...reader.report(result, job) });
            if (result.status === "RUN_STATUS_LOST") lost.add(agent);
            else for (const each of [this.#awaited, readers]) each.delete(agent);
          }
        }
        // Those that were removed before the job was published have no run in it.
        this.#endAll(removed, (agent) => !lost.has(agent));
      } catch (error) {
        if (hasCode(error, "NOT_FOUND")) this.#endAll(expired);
        else if (!hasCode(error, "UNAVAILABLE")) throw error;
      }
    }
  }

  #endAll(result: StepResult, isChosen: (agent: string) => boolean = () => true): void {
    for (const [agent, { member }] of [...this.#awaited].filter(([each]) => isChosen(each))) {
      this.#onReport({ request: this.job.request, member, result });
      this.#awaited.delete(agent);
    }
  }
}
