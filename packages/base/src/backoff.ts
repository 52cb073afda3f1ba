import { sleep } from "./sleep.ts";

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
