/** Past this the oldest key is dropped, so that many addresses cannot fill the memory. */
const maxKeys = 10_000;

/** A token bucket for each key. It holds `perMinute` tokens, and refills in a minute. */
export class Throttle {
  readonly #perMinute: number;
  readonly #buckets = new Map<string, { tokens: number; at: number }>();

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  hasToken(key: string): boolean {
    return this.#tokensOf(key) >= 1;
  }

  /** Returns false if the bucket is empty. */
  take(key: string): boolean {
    const tokens = this.#tokensOf(key);
    if (tokens < 1) return false;
    this.#buckets.delete(key);
    this.#buckets.set(key, { tokens: tokens - 1, at: performance.now() });
    if (this.#buckets.size > maxKeys) this.#buckets.delete(this.#buckets.keys().next().value ?? "");
    return true;
  }

  #tokensOf(key: string): number {
    const { tokens = this.#perMinute, at = 0 } = this.#buckets.get(key) ?? {};
    return Math.min(this.#perMinute, tokens + ((performance.now() - at) * this.#perMinute) / 60_000);
  }
}

export function hostOf(address: string): string {
  return address.replace(/:\d+$/, "");
}
