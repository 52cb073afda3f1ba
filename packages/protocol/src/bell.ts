/**
 * Wakes one loop that has run out of work. A ring while the loop is busy is remembered, so
 * "look, then wait" never misses one.
 */
export class Bell {
  #rung = false;
  #wake: (() => void) | undefined;

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  /** Returns once rung, or after `timeoutMs`. If `signal` aborts, throws its reason. */
  async wait(signal?: AbortSignal, timeoutMs?: number): Promise<void> {
    if (!this.#rung && !signal?.aborted) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(this.ring, timeoutMs);
      signal?.addEventListener("abort", this.ring);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      signal?.removeEventListener("abort", this.ring);
      clearTimeout(timer);
    }
    this.#rung = false;
    signal?.throwIfAborted();
  }
}
