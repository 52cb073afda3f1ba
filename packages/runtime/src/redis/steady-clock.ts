import { existsSync, readFileSync } from "node:fs";
import tickLua from "../lua/tick-clock.lua";
import { Script } from "./script.ts";

interface Tick {
  readonly isFirst: boolean;
  /** Empty where the system has no boot id. */
  readonly boot: string;
  readonly monotonicMs: number;
}

const bootIdPath = "/proc/sys/kernel/random/boot_id";

export const tickScript = new Script<Tick, number>(tickLua).unreplicated();

export const tickIntervalMs = 1000;

/**
 * The clock that a service's deadlines use. Redis gives scripts only the date, which steps when it is
 * corrected or when another machine takes over. So each replica counts on with its own monotonic clock,
 * and once a second they all catch up with the one that is furthest ahead.
 *
 * A replica that starts goes on from the last tick. If that came from another machine or boot, only Redis's
 * date can say how long ago it was.
 */
export class SteadyClock {
  readonly #boot = existsSync(bootIdPath) ? readFileSync(bootIdPath, "utf8").trim() : "";
  #originMs: number | undefined;

  /** The input of `tickScript`. */
  get tick(): Tick {
    const monotonicMs = Number(process.hrtime.bigint() / 1_000_000n);
    return { isFirst: this.#originMs === undefined, boot: this.#boot, monotonicMs };
  }

  /** Nothing before the first tick. */
  get nowMs(): number | undefined {
    return this.#originMs === undefined ? undefined : Math.floor(this.#originMs + performance.now());
  }

  /** Takes the reply of `tickScript`. A reply that was slow errs towards the past, so the clock never runs fast. */
  catchUp(steadyMs: number): void {
    this.#originMs = Math.max(this.#originMs ?? Number.NEGATIVE_INFINITY, steadyMs - performance.now());
  }
}
