import { hasCode } from "@muster/protocol";
import type { Connection } from "../connection.ts";
import type { Result } from "../job-events.ts";
import { JobHandle, type WatchFilter } from "../job-handle.ts";
import type { StepState } from "./execution.ts";

interface OpenJob {
  /** The members that have yet to get their result from it. */
  readonly awaited: Set<string>;
  /** Results that came before they were asked for, by the id of the member that ran them. */
  readonly early: Map<string, Result>;
  results?: AsyncGenerator<Result>;
}

/** An execution keeps only how each step ended. This finds the output, which is in the step's job. */
export class StepResults {
  readonly #connection: Connection;
  readonly #executionId: string;
  readonly #jobs = new Map<string, OpenJob>();

  constructor(connection: Connection, executionId: string) {
    this.#connection = connection;
    this.#executionId = executionId;
  }

  /**
   * Takes each state in turn. For one that ends a run, it returns that run's whole result if the job still has it.
   * `runner` is the id of the member that the step ran on.
   */
  async take(state: StepState, runner: string): Promise<Result | undefined> {
    const { job: jobId, agent, status, reason, retrying, resolvedBy } = state;
    if (jobId === undefined) return undefined;
    const job: OpenJob = this.#jobs.get(jobId) ?? { awaited: new Set(), early: new Map() };
    this.#jobs.set(jobId, job);
    if (status === "running") return void job.awaited.add(agent);
    const hasRun = !["lost", "skipped", "unreachable"].includes(status) && reason !== "job_refused" && !resolvedBy;
    try {
      return hasRun && !retrying ? await this.#find(jobId, job, runner) : undefined;
    } catch (error) {
      if (hasCode(error, "NOT_FOUND", "DATA_LOSS")) return undefined;
      throw error;
    } finally {
      job.awaited.delete(agent);
      job.early.delete(runner);
      if (job.awaited.size === 0 && this.#jobs.delete(jobId)) await job.results?.return(undefined);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#jobs.values()].map(({ results }) => results?.return(undefined)));
  }

  async #find(jobId: string, job: OpenJob, runner: string): Promise<Result | undefined> {
    job.results ??= this.#watch(jobId, {})[Symbol.asyncIterator]();
    while (!job.early.has(runner)) {
      const { done, value } = await job.results.next();
      // The job had ended when the truth about a lost run came.
      if (done) return (await this.#watch(jobId, { snapshot: true, member: runner }).results())[0];
      if (value.status !== "lost") job.early.set(value.agent, value);
    }
    return job.early.get(runner);
  }

  #watch(jobId: string, filter: WatchFilter): JobHandle {
    const { automation } = this.#connection;
    return new JobHandle(this.#connection, Promise.resolve({ jobId }), {
      ...filter,
      known: true,
      watch: ({ cursor, snapshot, member }, call) =>
        automation.WatchStep({ executionId: this.#executionId, jobId, cursor, snapshot, member }, call),
    });
  }
}
