/**
 * Wakes one loop that has run out of work. A notification while the loop is busy is remembered, so
 * "look, then wait" never misses one.
 */
export class Notifier {
  #notified = false;
  #wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.#notified = true;
    this.#wake?.();
  };

  /** Returns once notified, or after `timeoutMs`. If `signal` aborts, throws its reason. */
  async wait(signal?: AbortSignal, timeoutMs?: number): Promise<void> {
    if (!this.#notified && !signal?.aborted) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(this.notify, timeoutMs);
      signal?.addEventListener("abort", this.notify);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      signal?.removeEventListener("abort", this.notify);
      clearTimeout(timer);
    }
    this.#notified = false;
    signal?.throwIfAborted();
  }
}
