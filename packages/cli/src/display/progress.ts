import type { JobEvent, ResultStatus } from "@muster/client";

/** Counts a job's runs from its events, for the live line. */
export class Progress {
  readonly #runs = new Map<string, ResultStatus | "running">();
  #total = 0;

  count(event: JobEvent): void {
    if (event.type === "job") this.#total = event.job.counts.total;
    else if (event.type === "result") this.#runs.set(event.result.agent, event.result.status);
    else if (event.type === "started" && !this.#runs.has(event.agent)) this.#runs.set(event.agent, "running");
  }

  get line(): string {
    const statuses = [...this.#runs.values()];
    const running = statuses.filter((status) => status === "running").length;
    const done = statuses.length - running;
    const failed = done - statuses.filter((status) => status === "succeeded").length;
    return `${done} of ${this.#total} done, ${running} running, ${failed} failed, ${this.#total - statuses.length} waiting`;
  }
}
