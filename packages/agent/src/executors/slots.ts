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
    // Whoever wonders why an agent is full must be able to ask it, and to free it of a context that hangs.
    if (["job.running", "context.reset"].includes(invocation.function)) return next();
    const turn = new Notifier();
    this.#waiting.add(turn);
    try {
      while (this.#taken >= this.#size || this.#first() !== turn) await turn.wait(signal);
    } finally {
      this.#waiting.delete(turn);
      this.#first()?.notify();
    }
    return this.occupy(next);
  };

  /** Takes a slot whether or not one is free, as a run does that was under way before this agent started. */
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
