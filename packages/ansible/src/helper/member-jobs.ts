import { randomUUID } from "node:crypto";
import type { JobHandle, Mesh, PullOptions, Result, RunOptions, StepOptions } from "@muster/client";
import { hasCode, hasReason, isStepFunction, MusterError } from "@muster/protocol";
import { wasInterrupted } from "./task-failure.ts";

/** A job, or a step that is none. It is all that another helper needs to cancel it. */
export type Work = { readonly job: string } | { readonly step: string; readonly play: string; readonly member: string };

/** The Ansible worker process that asked for some work. */
export interface Worker {
  readonly signal: AbortSignal;
  onWork(work: Work): void;
}

export interface TaskOptions extends Pick<RunOptions, "user" | "title" | "parent"> {
  /** Whether each step is to be a job, even where it need not. */
  readonly storesSteps: boolean;
}

export function cancel(mesh: Mesh, work: Work): Promise<unknown> {
  return "job" in work ? mesh.watch(work.job).cancel() : mesh.plays.cancelStep(work.play, work.member, work.step);
}

/** Takes the steps of one task on one member. A member that is away is an UNAVAILABLE error. */
export class MemberJobs {
  readonly member: string;
  readonly #mesh: Mesh;
  readonly #options: RunOptions;
  readonly #storesSteps: boolean;
  readonly #worker: Worker;

  constructor(mesh: Mesh, member: string, { storesSteps, ...options }: TaskOptions, worker: Worker) {
    this.member = member;
    this.#mesh = mesh;
    this.#options = { ...options, sensitive: true };
    this.#storesSteps = storesSteps;
    this.#worker = worker;
  }

  async run(name: string, call: StepOptions): Promise<Result> {
    const result = await this.#tryAsStep(name, call);
    if (result) return this.#checked(result);
    return this.#publish((options) => this.#mesh.run(`L@${this.member}`, name, { ...options, ...call }));
  }

  pull(remote: string, folder: string, call: PullOptions = {}): Promise<Result> {
    return this.#publish((options) => this.#mesh.pull(`L@${this.member}`, remote, folder, { ...options, ...call }));
  }

  async #tryAsStep(name: string, call: StepOptions): Promise<Result | undefined> {
    const { parent: play, user } = this.#options;
    if (play === undefined || this.#storesSteps || !isStepFunction(name)) return undefined;
    const work = { step: randomUUID(), play, member: this.member };
    return this.#cancellably(
      () => cancel(this.#mesh, work),
      () => {
        this.#worker.onWork(work);
        return this.#mesh.plays.runStep(play, this.member, name, { ...call, user, requestId: work.step });
      },
    );
  }

  /** A play does not depend on its record. If the mesh refuses the record as a parent, the job goes without one. */
  #publish(publish: (options: RunOptions) => JobHandle): Promise<Result> {
    return this.#resultOf(() => publish(this.#options)).catch((error: unknown) => {
      if (!hasReason(error, "no_such_parent") && !hasReason(error, "mesh_too_old")) throw error;
      return this.#resultOf(() => publish({ ...this.#options, parent: undefined }));
    });
  }

  async #resultOf(publish: () => JobHandle): Promise<Result> {
    this.#worker.signal.throwIfAborted();
    const handle = publish();
    const [result] = await this.#cancellably(
      () => handle.cancel(),
      async () => {
        this.#worker.onWork({ job: await handle.id });
        return handle.results();
      },
    ).catch((error: unknown) => {
      throw hasCode(error, "NOT_FOUND")
        ? new MusterError("UNAVAILABLE", `the mesh has no member ${this.member}`)
        : error;
    });
    return this.#checked(result);
  }

  async #cancellably<Value>(stop: () => Promise<unknown>, wait: () => Promise<Value>): Promise<Value> {
    const { signal } = this.#worker;
    signal.throwIfAborted();
    let stopping: Promise<unknown> | undefined;
    const onAbort = (): void => {
      stopping = stop().catch(() => {});
    };
    signal.addEventListener("abort", onAbort);
    try {
      return await wait();
    } finally {
      signal.removeEventListener("abort", onAbort);
      await stopping;
    }
  }

  #checked(result: Result | undefined): Result {
    // Over ssh, these two would be a lost connection and a refused one.
    if (result && wasInterrupted(result)) throw interruption(result);
    if (result?.reason === "login_refused") {
      throw new MusterError("UNAVAILABLE", `cannot log in to ${this.member}: ${result.error}`);
    }
    if (result?.status === "succeeded" || result?.status === "failed") return result;
    const code = result?.status === "cancelled" ? "CANCELLED" : "UNAVAILABLE";
    throw new MusterError(code, `${this.member} is ${result?.status}: ${result?.error ?? "no reason was given"}`);
  }
}

export function interruption({ agent, error }: Result): MusterError {
  return new MusterError("UNAVAILABLE", `the task on ${agent} was ${error}`);
}
