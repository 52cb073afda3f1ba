import { excerpt, messageOf, type Notifier } from "@muster/base";
import { hasCode, limits } from "@muster/protocol";
import type { ActiveReactor } from "./active-reactor.ts";
import { callHandler } from "./call-handler.ts";
import { diffOf, valueAt } from "./diff.ts";
import { PermanentError, TemporaryError } from "./errors.ts";
import { pathOf, type Revision } from "./filters.ts";
import type { Body, Handler, Logger } from "./handler.ts";
import { type HistoryEntry, historyKey, withEntry } from "./history.ts";
import { depthOf, type LoopDetector, loopAt } from "./loops.ts";
import { splitRegistration } from "./on.ts";
import type { Cycle, HandlerState, ObjectState } from "./progress.ts";
import { Registry, type SelectedHandler } from "./registry.ts";

/** One object's unfinished cycles. The first cycle is under way. */
export interface CycleQueue {
  readonly cycles: Cycle[];
  /** Notified at each change of the object. */
  readonly notifier: Notifier;
  readonly loopDetector: LoopDetector;
  hasOverflowed?: true;
}

const maxBackoffMs = 300_000;
const initialState: HandlerState = { state: "waiting", attempt: 0, failures: 0, round: 0 };

export const cycleKey = ({ number }: Cycle): string => `cycle/${number}`;

export function revisionOf({ body, old, causes }: Pick<Cycle, "body" | "old" | "causes">): Revision<Body> {
  return { body, old, new: causes.includes("delete") ? undefined : body };
}

/** Runs one cycle's handlers to completion, one after the other, starting from their stored states. */
export class CycleRun {
  readonly #reactor: ActiveReactor;
  readonly #queue: CycleQueue;
  readonly #cycle: Cycle;
  /** The length of the chain of handlers that caused this cycle. */
  #depth = 0;

  constructor(reactor: ActiveReactor, queue: CycleQueue, cycle: Cycle) {
    this.#reactor = reactor;
    this.#queue = queue;
    this.#cycle = cycle;
  }

  async run(inheritedDepth: number): Promise<void> {
    const cycle = this.#cycle;
    const { resource, uid, causes, body } = cycle;
    const chosen = this.#choose(this.#reactor.registry);
    this.#depth = Math.max(
      depthOf(body),
      inheritedDepth,
      await this.#queue.loopDetector.confirm(cycle.depth, this.#reactor.signal),
    );
    const loop = loopAt(this.#depth);
    if (loop && !causes.includes("delete")) {
      for (const each of chosen) await this.#record(each, this.#stateOf(each), "slowed", loop.message);
      await this.#pauseUntil(Date.now() + loop.pauseMs);
    }
    for (const each of chosen) await this.#finish(each);
    const finalizers = resource === "agent" && causes.includes("delete") ? { [uid]: false } : {};
    await this.#reactor.progress.save({ entries: { [cycleKey(cycle)]: undefined }, finalizers });
  }

  #choose(registry: Registry): SelectedHandler[] {
    return registry.choose(this.#cycle.resource, this.#cycle.causes, revisionOf(this.#cycle));
  }

  #stateOf({ handler }: SelectedHandler): HandlerState {
    const { standings } = this.#cycle;
    return (Object.hasOwn(standings, handler.id) && standings[handler.id]) || initialState;
  }

  /** Runs a handler until it succeeds or gives up. Returns whether it succeeded. */
  async #finish(chosen: SelectedHandler): Promise<boolean> {
    for (;;) {
      const handlerState = this.#stateOf(chosen);
      if (handlerState.state === "succeeded" || handlerState.state === "gave up")
        return handlerState.state === "succeeded";
      if (handlerState.state === "running") {
        await this.#record(chosen, { ...handlerState, state: "waiting" }, "interrupted", "the reactor stopped");
      } else if (
        handlerState.retryAt !== undefined &&
        !(await this.#pauseUntil(handlerState.retryAt, handlerState.knewGone))
      ) {
        await this.#record(
          chosen,
          { ...handlerState, state: "gave up" },
          "gave up",
          `the ${this.#cycle.resource} is leaving`,
        );
      } else {
        const subs = await this.#reactor.limit(() => this.#attempt(chosen, handlerState));
        if (subs) await this.#finishSubHandlers(chosen, subs);
      }
    }
  }

  /**
   * Calls the handler once, and returns its sub-handlers if it returned and registered any. Sub-handlers are not
   * stored, so after a restart a handler that had returned is replayed to register them again.
   */
  async #attempt(chosen: SelectedHandler, before: HandlerState): Promise<SelectedHandler[] | undefined> {
    const { handler, cause } = chosen;
    const { name, resource } = this.#cycle;
    const { failures, round } = before;
    const isReplay = before.state === "returned";
    const handlerState: HandlerState = {
      state: before.state,
      attempt: before.attempt + Number(!isReplay),
      failures,
      round,
    };
    // Only the active copy can store this record, so no other copy gets past here to call the handler.
    await this.#record(chosen, isReplay ? handlerState : { ...handlerState, state: "running" });

    const registry = new Registry(handler.id);
    const sub = (...given: unknown[]): void => registry.add(resource, cause, ...splitRegistration(given));
    const handlerCall = { handler, logger: this.#loggerOf(handler), depth: this.#depth, seed: `${name}#${round}` };
    const context = { ...this.#viewOf(handler), cause, attempt: handlerState.attempt, gone: !this.#object, sub };
    // For loop detection, the call lasts until its outcome is stored. By then its last change has come through the log.
    const endCall = this.#queue.loopDetector.beginCall(this.#cycle.depth);
    try {
      await callHandler(this.#reactor, handlerCall, context);
      const subs = this.#choose(registry);
      if (subs.length > 0) await this.#record(chosen, { ...handlerState, state: "returned" });
      else await this.#record(chosen, { ...handlerState, state: "succeeded" }, "succeeded");
      return subs.length > 0 ? subs : undefined;
    } catch (error) {
      this.#reactor.signal.throwIfAborted();
      const next = { ...this.#afterFailure(handler, handlerState, error), knewGone: context.gone };
      await this.#record(chosen, next, next.state === "gave up" ? "gave up" : "failed", messageOf(error), error);
      return undefined;
    } finally {
      endCall();
    }
  }

  async #finishSubHandlers(parent: SelectedHandler, subs: readonly SelectedHandler[]): Promise<void> {
    const failed: string[] = [];
    for (const sub of subs) if (!(await this.#finish(sub))) failed.push(sub.handler.id);
    const state = failed.length > 0 ? "gave up" : "succeeded";
    const message = failed.length > 0 ? `${failed.join(", ")} gave up` : undefined;
    await this.#record(parent, { ...this.#stateOf(parent), state }, state, message);
  }

  #afterFailure(
    { options: { retries = 5, backoffMs = 1000 } }: Handler,
    handlerState: HandlerState,
    error: unknown,
  ): HandlerState {
    const isTemporary = error instanceof TemporaryError;
    // A TemporaryError uses up no retry, unless the object has gone: then the handler could otherwise retry for ever.
    const failures = handlerState.failures + Number(!isTemporary || !this.#object);
    if (error instanceof PermanentError || failures > retries) return { ...handlerState, failures, state: "gave up" };
    const delayMs = isTemporary
      ? error.delayMs
      : Math.min(Math.max(backoffMs, maxBackoffMs), backoffMs * 2 ** (failures - 1));
    // The handler's jobs may still be running. The next attempt keeps the round, so that it finds them and starts no
    // others.
    const isOutcomeUnknown = hasCode(error, "DEADLINE_EXCEEDED", "UNAVAILABLE");
    return {
      ...handlerState,
      failures,
      state: "waiting",
      round: handlerState.round + Number(!isOutcomeUnknown),
      retryAt: Date.now() + delayMs,
    };
  }

  /**
   * Waits until `timeMs`, and returns true. If the object is leaving and this is not its delete cycle, returns false at
   * once. A delete cycle stops waiting early if the object has gone, as by `--force`, and its handler has not yet been
   * told so.
   */
  async #pauseUntil(timeMs: number, knewGone = false): Promise<boolean> {
    // The stored date is for a copy that takes over. This copy waits on the monotonic clock, in case the date steps.
    const deadline = performance.now() + timeMs - Date.now();
    while (this.#object?.leaving === false || this.#cycle.causes.includes("delete")) {
      if (performance.now() >= deadline || !(this.#object || knewGone)) return true;
      await this.#queue.notifier.wait(this.#reactor.signal, Math.min(deadline - performance.now(), limits.durationMs));
    }
    return false;
  }

  get #object(): ObjectState | undefined {
    return this.#reactor.progress.get(`object/${this.#cycle.resource}/${this.#cycle.uid}`);
  }

  #viewOf({ options }: Handler): object {
    const { body, ...sides } = structuredClone(revisionOf(this.#cycle));
    const [old, now] = [sides.old, sides.new].map((side) => valueAt(side, pathOf(options.field) ?? []));
    return { body, old, new: now, diff: diffOf(old, now) };
  }

  #loggerOf({ id }: Handler): Logger {
    return this.#reactor.logger.child({ handler: id, [this.#cycle.resource]: this.#cycle.body.id });
  }

  /** Stores a handler's state. An `outcome` is also added to the history and logged. */
  async #record(
    { handler, cause }: SelectedHandler,
    handlerState: HandlerState,
    outcome?: HistoryEntry["outcome"],
    why?: string,
    err?: unknown,
  ): Promise<void> {
    const { progress } = this.#reactor;
    const cycle = this.#cycle;
    cycle.standings[handler.id] = handlerState;
    const entries: Record<string, unknown> = { [cycleKey(cycle)]: cycle };
    const { attempt } = handlerState;
    // A job's history expires with the job, so nothing is added once the job has gone.
    if (outcome && (cycle.resource === "agent" || this.#object)) {
      const key = historyKey(cycle.resource, cycle.body.id);
      const entry = {
        at: new Date().toISOString(),
        handler: handler.id,
        cause,
        attempt,
        outcome,
        message: why && excerpt(why, 500),
      };
      entries[key] = withEntry(progress.get(key) ?? [], entry);
    }
    await progress.save({ entries });
    if (outcome === undefined) return;
    const level = outcome === "succeeded" ? "info" : outcome === "gave up" ? "error" : "warn";
    const isExpected = err instanceof TemporaryError || err instanceof PermanentError;
    this.#loggerOf(handler)[level](
      { cause, attempt, err: isExpected ? undefined : err },
      why ? `${outcome}: ${why}` : outcome,
    );
  }
}
