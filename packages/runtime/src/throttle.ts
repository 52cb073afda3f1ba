/** A new key forgets the oldest, so that many addresses cannot fill the memory. */
const mostKeys = 10_000;

/** For each key, a bucket that holds so many turns, and fills again in a minute. */
export class Throttle {
  readonly #perMinute: number;
  readonly #buckets = new Map<string, { turns: number; at: number }>();

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  hasTurn(key: string): boolean {
    return this.#turnsOf(key) >= 1;
  }

  /** Returns false if there was none to take. */
  take(key: string): boolean {
    const turns = this.#turnsOf(key);
    if (turns < 1) return false;
    this.#buckets.delete(key);
    this.#buckets.set(key, { turns: turns - 1, at: performance.now() });
    if (this.#buckets.size > mostKeys) this.#buckets.delete(this.#buckets.keys().next().value ?? "");
    return true;
  }

  #turnsOf(key: string): number {
    const { turns = this.#perMinute, at = 0 } = this.#buckets.get(key) ?? {};
    return Math.min(this.#perMinute, turns + ((performance.now() - at) * this.#perMinute) / 60_000);
  }
}

export function hostOf(address: string): string {
  return address.replace(/:\d+$/, "");
}
