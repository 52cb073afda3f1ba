import { formatDuration, sleep } from "@muster/protocol";
import type { Body, Logger } from "./handler.ts";

/** On a job that a handler publishes: how many handlers in a row led to it. */
export const depthAnnotation = "muster/depth";

const freeDepth = 10;
const longestPauseMs = 300_000;

export function depthOf(body: Body): number {
  return ("state" in body && Number(body.annotations?.[depthAnnotation])) || 0;
}

/** Nothing, unless a handler seems to keep triggering itself. */
export function loopAt(depth: number): { readonly pauseMs: number; readonly message: string } | undefined {
  if (depth < freeDepth) return undefined;
  const pauseMs = Math.min(longestPauseMs, 1000 * 2 ** (depth - freeDepth));
  const message = `it seems to keep triggering itself (${depth} times in a row), and is slowed by ${formatDuration(pauseMs)}`;
  return { pauseMs, message };
}

export async function slowDown(depth: number, logger: Logger, signal: AbortSignal): Promise<void> {
  const loop = loopAt(depth);
  if (loop === undefined) return;
  logger.warn(loop.message);
  await sleep(loop.pauseMs, signal);
}
