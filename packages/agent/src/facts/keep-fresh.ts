import { messageOf, sleep } from "@muster/base";
import type { Logger } from "pino";

export const defaultFactsIntervalMs = 60_000;

/** Calls `resurvey` about once in each interval, until `signal` aborts. Never throws. */
export async function keepFresh(
  resurvey: () => Promise<unknown>,
  intervalMs: number,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    try {
      // Agents that started together drift apart, and do not all report in the same second.
      await sleep(intervalMs * (0.8 + 0.2 * Math.random()), signal);
      await resurvey();
    } catch (error) {
      if (!signal.aborted) log.warn(`cannot refresh the facts: ${messageOf(error)}`);
    }
  }
}
