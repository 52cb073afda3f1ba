import { Notifier } from "@muster/base";
import type { Executor } from "./executor.ts";

/** Caps the runs that are under way at once. The others wait, first come first served. */
export class Slots {
  readonly #size: number;
  readonly #waiting = new Set<Notifier>();
  #taken = 0;

  constructor(size: number) {
    this.#size = size;
  }

  readonly executor: Executor = async ({ invocation, signal }, next) => {
    // These need no slot: an operator must be able to ask a full agent what it runs, and to close a context that hangs.
    if (["job.running", "context.reset"].includes(invocation.function)) return next();
    const waiter = new Notifier();
    this.#waiting.add(waiter);
    try {
      while (this.#taken >= this.#size || this.#first() !== waiter) await waiter.wait(signal);
    } finally {
      this.#waiting.delete(waiter);
      this.#first()?.notify();
    }
    return this.occupy(next);
  };

  /** Takes a slot even if none is free. A run that an earlier agent started cannot wait for one. */
  async occupy<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#taken++;
    try {
      return await work();
    } finally {
      this.#taken--;
      this.#first()?.notify();
    }
  }

  #first(): Notifier | undefined {
    return this.#waiting.values().next().value;
  }
}
