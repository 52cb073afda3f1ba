import { setTimeout } from "node:timers/promises";

/** Waits for `ms`. If `signal` aborts first, throws its reason. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** Doubling delays between attempts, spread at random so that those who failed together do not return together. */
export class Backoff {
  readonly #firstMs: number;
  readonly #maxMs: number;
  #failures = 0;

  constructor(firstMs: number, maxMs: number) {
    this.#firstMs = firstMs;
    this.#maxMs = maxMs;
  }

  nextMs(): number {
    const ceilingMs = Math.min(this.#maxMs, this.#firstMs * 2 ** this.#failures++);
    return ceilingMs * (0.25 + 0.75 * Math.random());
  }

  wait(signal?: AbortSignal): Promise<void> {
    return sleep(this.nextMs(), signal);
  }

  reset(): void {
    this.#failures = 0;
  }
}
