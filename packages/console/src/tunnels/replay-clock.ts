import { Notifier } from "@muster/base";

/** A replay that is further behind than this does not hurry to catch up. */
const maxLagMs = 250;

/** Paces a replay. It keeps a position of its own, so the lateness of thousands of timers does not add up. */
export class ReplayClock {
  readonly #changed = new Notifier();
  #speed = 1;
  /** When the event that is being waited for is due, in the replay's time. */
  #dueMs = 0;
  #positionMs = 0;
  #readAt = performance.now();

  /** How much has been played. */
  get positionMs(): number {
    return Math.min(this.#advance(), this.#dueMs);
  }

  /** 0 pauses, and Infinity waits for nothing. It also applies to a wait that is under way. */
  setSpeed(speed: number): void {
    this.#advance();
    this.#speed = speed;
    this.#changed.notify();
  }

  /** Waits until `delayMs` after the event before. */
  async wait(delayMs: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const lagMs = maxLagMs * Math.max(1, this.#speed);
    this.#positionMs = Math.min(this.#advance(), this.#dueMs + lagMs);
    this.#dueMs += delayMs;
    while (this.#speed === 0 || this.#advance() < this.#dueMs) {
      // A timer drops the fraction of a millisecond, and would then fire at once, again and again.
      const leftMs = this.#speed ? Math.ceil((this.#dueMs - this.#positionMs) / this.#speed) : undefined;
      await this.#changed.wait(signal, leftMs);
    }
  }

  #advance(): number {
    const now = performance.now();
    this.#positionMs = this.#speed === Infinity ? this.#dueMs : this.#positionMs + (now - this.#readAt) * this.#speed;
    this.#readAt = now;
    return this.#positionMs;
  }
}
