/** Redis's two clocks, as they were at the last reading plus the time since. See prelude.lua for what each is for. */
export class Clock {
  #steadyOriginMs = Number.NEGATIVE_INFINITY;
  #wallOriginMs = 0;

  /** For deadlines and ages. */
  get now(): number {
    return Math.floor(this.#steadyOriginMs + performance.now());
  }

  /** For dates, and so for the slots of schedules. */
  get wall(): number {
    return Math.floor(this.#wallOriginMs + performance.now());
  }

  set(now: number, wall: number): void {
    this.#steadyOriginMs = Math.max(this.#steadyOriginMs, now - performance.now());
    this.#wallOriginMs = wall - performance.now();
  }
}
