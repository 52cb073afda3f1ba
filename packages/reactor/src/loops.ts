import { sleep } from "@muster/base";
import { formatDuration, reactorAnnotations } from "@muster/protocol";
import type { Body, Logger } from "./handler.ts";

const maxUndelayedDepth = 10;
const minPauseMs = 1000;
const maxPauseMs = 300_000;

export function depthOf(body: Body): number {
  return ("state" in body && Number(body.annotations?.[reactorAnnotations.depth])) || 0;
}

/** How to slow a handler that seems to keep triggering itself. Undefined if the depth is too small to suggest that. */
export function loopAt(depth: number): { readonly pauseMs: number; readonly message: string } | undefined {
  if (depth < maxUndelayedDepth) return undefined;
  const pauseMs = Math.min(maxPauseMs, minPauseMs * 2 ** (depth - maxUndelayedDepth));
  const message = `it seems to keep triggering itself (${depth} times in a row), and is slowed by ${formatDuration(pauseMs)}`;
  return { pauseMs, message };
}

export async function slowDown(depth: number, logger: Logger, signal: AbortSignal): Promise<void> {
  const loop = loopAt(depth);
  if (loop === undefined) return;
  logger.warn(loop.message);
  await sleep(loop.pauseMs, signal);
}

/**
 * Works out which changes of one object its own handlers caused, since the log does not say who made a change. A
 * change's depth is the length of the chain of handlers that seems to have caused it.
 */
export class LoopDetector {
  /** The depth of the change whose handler is being called, if one is. */
  #callDepth: number | undefined;
  #maxDepth = 0;
  /** This much of any depth is attributed to someone other than the handlers. */
  #externalDepth = 0;
  #changedSincePause = false;

  /**
   * Returns the change's depth. A change during a handler's call may be the handler's own, and is one deeper. A change
   * at any other time shows that someone else is changing the object, so the depth reached so far no longer counts.
   */
  recordChange(): number {
    this.#changedSincePause = true;
    if (this.#callDepth === undefined) this.#externalDepth = this.#maxDepth;
    const depth = (this.#callDepth ?? this.#externalDepth - 1) + 1;
    this.#maxDepth = Math.max(this.#maxDepth, depth);
    return depth;
  }

  /** Returns a function to call when the handler's call has ended. */
  beginCall(depth: number): () => void {
    this.#callDepth = depth;
    return () => {
      this.#callDepth = undefined;
    };
  }

  /**
   * Returns a change's real depth. If the depth seems large, this first pauses: a loop makes no changes during the
   * pause, while an outside writer goes on, and so shows itself.
   */
  async confirm(depth: number, signal: AbortSignal): Promise<number> {
    if (depth - this.#externalDepth >= maxUndelayedDepth) {
      // Nothing has changed since the last pause, so this is a backlog and not a loop.
      if (!this.#changedSincePause) return 0;
      await sleep(minPauseMs, signal);
      this.#changedSincePause = false;
    }
    return Math.max(0, depth - this.#externalDepth);
  }
}
