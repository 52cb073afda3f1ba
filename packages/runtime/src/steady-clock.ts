import tickLua from "./lua/tick-clock.lua";
import { Script } from "./script.ts";

export const tickScript = new Script<object, number>(tickLua).unreplicated();

export const tickIntervalMs = 1000;

/**
 * The clock that a service's deadlines use. Redis gives scripts only the date, which steps when it is
 * corrected or when another machine takes over. So each replica counts on with its own monotonic clock,
 * and once a second they all catch up with the one that is furthest ahead.
 *
 * Redis's date measures only the time during which no replica ran.
 */
export class SteadyClock {
  #originMs: number | undefined;

  /** Nothing before the first tick. */
  get nowMs(): number | undefined {
    return this.#originMs === undefined ? undefined : Math.floor(this.#originMs + performance.now());
  }

  /** Takes the reply of `tickScript`. A reply that was slow errs towards the past, so the clock never runs fast. */
  catchUp(steadyMs: number): void {
    this.#originMs = Math.max(this.#originMs ?? Number.NEGATIVE_INFINITY, steadyMs - performance.now());
  }
}
