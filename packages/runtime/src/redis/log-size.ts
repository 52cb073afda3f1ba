import { formatBytes, messageOf, sleep } from "@muster/base";
import { hasCode, limits } from "@muster/protocol";
import trimLua from "../lua/trim-log.lua";
import type { ServiceScope } from "../service-scope.ts";
import type { RedisConnection } from "./connection.ts";
import { Script } from "./script.ts";

export interface LogLimit {
  /** The name of the stream. */
  readonly log: string;
  readonly maxBytes: number;
  /** If Redis has a `maxmemory`, the log takes no more than this part of it either. */
  readonly memoryShare?: number | undefined;
  /** Lets the log take more than that share for as long as Redis has room. */
  readonly shareWhenFullOnly?: boolean;
  /** Set if the loss of old entries deserves a warning. */
  readonly warning?: string;
}

export const changeLogLimit: LogLimit = { log: "changes", maxBytes: limits.changeLogBytes, memoryShare: 1 / 8 };

const trim = new Script<LogLimit, [dropped: number, bytes: number, limit: number]>(trimLua).unreplicated();

/** Measuring walks the whole log, so a large one is measured less often. */
const bytesPerSecond = 32 * 1024 * 1024;
const warningIntervalMs = 3_600_000;

/** Keeps a log within its size for as long as the service runs, so that no log can keep Redis full. */
export function limitLogSize(scope: ServiceScope, redis: RedisConnection, limit: LogLimit): void {
  let warnedAt = Number.NEGATIVE_INFINITY;
  const warn = (message: string): void => {
    if (performance.now() - warnedAt < warningIntervalMs) return;
    warnedAt = performance.now();
    scope.log.warn(message);
  };

  scope.background(async (signal) => {
    for (let pauseMs = 1000; ; ) {
      await sleep(pauseMs, signal);
      try {
        const [dropped, bytes, maxBytes] = await redis.run(trim, limit);
        if (dropped > 0 && limit.warning) warn(`${limit.warning}: its limit is ${formatBytes(maxBytes)}`);
        // A log that is being written all the time is a little over at every look.
        pauseMs = dropped > 0 && bytes > 1.05 * maxBytes ? 0 : 1000 * (1 + bytes / bytesPerSecond);
      } catch (error) {
        if (!hasCode(error, "UNAVAILABLE")) warn(`cannot limit the size of the ${limit.log} log: ${messageOf(error)}`);
        pauseMs = 1000;
      }
    }
  });
}
