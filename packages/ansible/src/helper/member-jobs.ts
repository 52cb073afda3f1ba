import type { JobHandle, Mesh, PullOptions, Result, RunOptions } from "@muster/client";
import { hasCode, hasReason, MusterError } from "@muster/protocol";
import { wasInterrupted } from "./task-failure.ts";

/** The Ansible worker process that asked for a job. */
export interface Worker {
  readonly signal: AbortSignal;
  onJob(id: string): void;
}

/** Publishes jobs for one member and one task. A member that is away is an UNAVAILABLE error. */
export class MemberJobs {
  readonly member: string;
  readonly #mesh: Mesh;
  readonly #options: RunOptions;
  readonly #worker: Worker;

  constructor(mesh: Mesh, member: string, options: RunOptions, worker: Worker) {
    this.member = member;
    this.#mesh = mesh;
    this.#options = { ...options, sensitive: true };
    this.#worker = worker;
  }

  run(name: string, call: RunOptions): Promise<Result> {
    return this.#publish((options) => this.#mesh.run(`L@${this.member}`, name, { ...options, ...call }));
  }

  pull(remote: string, folder: string, call: PullOptions = {}): Promise<Result> {
    return this.#publish((options) => this.#mesh.pull(`L@${this.member}`, remote, folder, { ...options, ...call }));
  }

  /** A play does not depend on its record. If the mesh refuses the record as a parent, the job goes without one. */
  #publish(publish: (options: RunOptions) => JobHandle): Promise<Result> {
    return this.#resultOf(() => publish(this.#options)).catch((error: unknown) => {
      if (!hasReason(error, "no_such_parent") && !hasReason(error, "mesh_too_old")) throw error;
      return this.#resultOf(() => publish({ ...this.#options, parent: undefined }));
    });
  }

  async #resultOf(publish: () => JobHandle): Promise<Result> {
    const { signal, onJob } = this.#worker;
    signal.throwIfAborted();
    const handle = publish();
    const cancel = (): unknown => handle.cancel().catch(() => {});
    signal.addEventListener("abort", cancel);
    try {
      onJob(await handle.id);
      const [result] = await handle.results();
      // Over ssh, these two would be a lost connection and a refused one.
      if (result && wasInterrupted(result)) throw interruption(result);
      if (result?.reason === "login_refused") {
        throw new MusterError("UNAVAILABLE", `cannot log in to ${this.member}: ${result.error}`);
      }
      if (result?.status === "succeeded" || result?.status === "failed") return result;
      const code = result?.status === "cancelled" ? "CANCELLED" : "UNAVAILABLE";
      throw new MusterError(code, `${this.member} is ${result?.status}: ${result?.error ?? "no reason was given"}`);
    } catch (error) {
      throw hasCode(error, "NOT_FOUND")
        ? new MusterError("UNAVAILABLE", `the mesh has no member ${this.member}`)
        : error;
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }
}

export function interruption({ agent, error }: Result): MusterError {
  return new MusterError("UNAVAILABLE", `the task on ${agent} was ${error}`);
}
