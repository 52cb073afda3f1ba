import { Backoff } from "@muster/base";
import { hasCode } from "@muster/protocol";

/** How long to keep retrying while the mesh cannot be reached: `retryMs` until it first answers, `resumeMs` after that. */
export interface RetryLimits {
  readonly retryMs: number;
  readonly resumeMs: number;
}

/** Decides whether a transfer tries again. Its time counts from the first failure since it last made progress. */
export class Retries {
  readonly #limits: RetryLimits;
  readonly #backoff = new Backoff(100, 2000);
  #hasAnswered = false;
  #failingSince: number | undefined;

  constructor(limits: RetryLimits) {
    this.#limits = limits;
  }

  recordProgress(): void {
    this.#hasAnswered = true;
    this.#failingSince = undefined;
    this.#backoff.reset();
  }

  /** Returns when it is time for the next attempt. Throws `error` if there is to be none. */
  async waitAfter(error: unknown, signal: AbortSignal): Promise<void> {
    const { retryMs, resumeMs } = this.#limits;
    this.#failingSince ??= performance.now();
    const overdue = performance.now() - this.#failingSince >= (this.#hasAnswered ? resumeMs : retryMs);
    if (!hasCode(error, "UNAVAILABLE") || overdue) throw error;
    await this.#backoff.wait(signal);
  }
}
