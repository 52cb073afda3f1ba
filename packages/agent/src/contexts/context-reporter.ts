import { excerpt } from "@muster/base";
import { type ConnectRequestInit, limits, toResultReason } from "@muster/protocol";
import { type Context, steadyFactsOf } from "./context.ts";
import type { HopError } from "./diagnosis.ts";

/** A named context whose connection is open. */
interface Open {
  readonly context: Context;
  /** The facts that the mesh was last given. */
  factsJson: string;
  /** Whether the mesh has lately been told that a run could use the context. */
  isReported: boolean;
}

/** Tells the mesh about the named contexts whose gateway this agent is: their facts, and whether they can be opened. */
export class ContextReporter {
  readonly #open = new Map<string, Open>();
  /** The latest opening of each context that came while there was no stream. */
  readonly #unsent = new Map<string, ConnectRequestInit>();
  readonly #watched = new WeakSet<Context>();
  #send: ((request: ConnectRequestInit) => void) | undefined;

  connected(send: (request: ConnectRequestInit) => void): void {
    this.#send = send;
    for (const request of this.#unsent.values()) send(request);
    this.#unsent.clear();
  }

  disconnected(): void {
    this.#send = undefined;
    // The stream's last messages may not have arrived.
    for (const open of this.#open.values()) open.isReported = false;
  }

  /** A run has got the context. Most runs send nothing, since each message costs the mesh a write. */
  used(uid: string, context: Context): void {
    const known = this.#open.get(uid);
    if (known?.context !== context || !known.isReported) this.refreshed(uid, context);
  }

  /** Sends all of a context's facts, which also tells the mesh that the context can be opened. */
  refreshed(uid: string, context: Context): void {
    const factsJson = JSON.stringify(steadyFactsOf(context));
    this.#open.set(uid, { context, factsJson, isReported: true });
    this.#forgetOnceClosed(context);
    this.#report(uid, { contextFacts: { contextUid: uid, factsJson, driftingFactsJson: driftingJsonOf(context) } });
  }

  failed(uid: string, { resultReason, message }: HopError): void {
    this.#open.delete(uid);
    const failure = { reason: toResultReason(resultReason), error: excerpt(message, limits.contextErrorLength) };
    this.#report(uid, { failedContext: { contextUid: uid, failure } });
  }

  /** Surveys the contexts that are open. This opens none, and keeps none open for longer. */
  async resurvey(): Promise<void> {
    const contexts = new Set([...this.#open.values()].map(({ context }) => context));
    // A context that does not answer is closed, and the next run finds out whether it can be opened.
    await Promise.allSettled([...contexts].map((context) => this.#resurvey(context)));
  }

  async #resurvey(context: Context): Promise<void> {
    await context.survey?.refresh();
    for (const [uid, open] of this.#open) {
      if (open.context !== context) continue;
      // Another gateway may have failed since, so the next run here reports its success again.
      open.isReported = false;
      if (JSON.stringify(steadyFactsOf(context)) !== open.factsJson) this.refreshed(uid, context);
      else this.#send?.({ driftingFacts: { contextUid: uid, driftingFactsJson: driftingJsonOf(context) } });
    }
  }

  #report(uid: string, request: ConnectRequestInit): void {
    if (this.#send) this.#send(request);
    else this.#unsent.set(uid, request);
  }

  #forgetOnceClosed(context: Context): void {
    if (this.#watched.has(context)) return;
    this.#watched.add(context);
    context.connection.ended.then(() => {
      for (const [uid, open] of this.#open) if (open.context === context) this.#open.delete(uid);
    });
  }
}

function driftingJsonOf({ survey }: Context): string {
  return JSON.stringify(survey?.drifting ?? {});
}
