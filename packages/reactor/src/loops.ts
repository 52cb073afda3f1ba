import { sleep } from "@muster/base";
import { formatDuration, reactorAnnotations } from "@muster/protocol";
import type { Body, Logger } from "./handler.ts";

const freeDepth = 10;
const shortestPauseMs = 1000;
const longestPauseMs = 300_000;

export function depthOf(body: Body): number {
  return ("state" in body && Number(body.annotations?.[reactorAnnotations.depth])) || 0;
}

/** Nothing, unless a handler seems to keep triggering itself. */
export function loopAt(depth: number): { readonly pauseMs: number; readonly message: string } | undefined {
  if (depth < freeDepth) return undefined;
  const pauseMs = Math.min(longestPauseMs, shortestPauseMs * 2 ** (depth - freeDepth));
  const message = `it seems to keep triggering itself (${depth} times in a row), and is slowed by ${formatDuration(pauseMs)}`;
  return { pauseMs, message };
}

export async function slowDown(depth: number, logger: Logger, signal: AbortSignal): Promise<void> {
  const loop = loopAt(depth);
  if (loop === undefined) return;
  logger.warn(loop.message);
  await sleep(loop.pauseMs, signal);
}

/** Tells which changes of one object are its handlers' own doing. The log does not say who made a change. */
export class LoopWatch {
  /** The depth of the turn that is under way. */
  #turn: number | undefined;
  #deepest = 0;
  /** So much of any depth is put down to others. */
  #excused = 0;
  #changedSinceTest = false;

  /** Returns the change's depth. One during a handler's turn is suspect, and any other excuses those before it. */
  noteChange(): number {
    this.#changedSinceTest = true;
    if (this.#turn === undefined) this.#excused = this.#deepest;
    const depth = (this.#turn ?? this.#excused - 1) + 1;
    this.#deepest = Math.max(this.#deepest, depth);
    return depth;
  }

  /** Returns what ends it. */
  beginTurn(depth: number): () => void {
    this.#turn = depth;
    return () => {
      this.#turn = undefined;
    };
  }

  /** How many handlers in a row led to a change. If it seems many, it waits: a loop then stands still, and others go on. */
  async confirm(depth: number, signal: AbortSignal): Promise<number> {
    if (depth - this.#excused >= freeDepth) {
      // Only a backlog is left.
      if (!this.#changedSinceTest) return 0;
      await sleep(shortestPauseMs, signal);
      this.#changedSinceTest = false;
    }
    return Math.max(0, depth - this.#excused);
  }
}
