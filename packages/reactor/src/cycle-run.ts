import { excerpt, messageOf, type Notifier } from "@muster/base";
import { hasCode, limits } from "@muster/protocol";
import { call } from "./call.ts";
import { diffOf, valueAt } from "./diff.ts";
import { PermanentError, TemporaryError } from "./errors.ts";
import { pathOf, type Revision } from "./filters.ts";
import type { Body, Handler, Logger } from "./handler.ts";
import { type HistoryEntry, historyKey, withEntry } from "./history.ts";
import { depthOf, type LoopWatch, loopAt } from "./loops.ts";
import { optionsAndFunction } from "./on.ts";
import type { Cycle, Known, Standing } from "./progress.ts";
import { type Chosen, Registry } from "./registry.ts";
import type { Shift } from "./shift.ts";

/** One object's unfinished cycles. The first is under way. */
export interface Lane {
  readonly cycles: Cycle[];
  /** Rung at each change of the object. */
  readonly notifier: Notifier;
  readonly watch: LoopWatch;
  hasOverflowed?: true;
}

const longestBackoffMs = 300_000;
const unstarted: Standing = { state: "waiting", attempt: 0, failures: 0, round: 0 };

export const cycleKey = ({ number }: Cycle): string => `cycle/${number}`;

export function revisionOf({ body, old, causes }: Pick<Cycle, "body" | "old" | "causes">): Revision<Body> {
  return { body, old, new: causes.includes("delete") ? undefined : body };
}

/** Takes one cycle's handlers to their ends, one after the other, from wherever they stand. */
export class CycleRun {
  readonly #shift: Shift;
  readonly #lane: Lane;
  readonly #cycle: Cycle;
  /** How many handlers in a row led to it. */
  #depth = 0;

  constructor(shift: Shift, lane: Lane, cycle: Cycle) {
    this.#shift = shift;
    this.#lane = lane;
    this.#cycle = cycle;
  }

  async run(inheritedDepth: number): Promise<void> {
    const cycle = this.#cycle;
    const { resource, uid, causes, body } = cycle;
    const chosen = this.#choose(this.#shift.registry);
    this.#depth = Math.max(
      depthOf(body),
      inheritedDepth,
      await this.#lane.watch.confirm(cycle.depth, this.#shift.signal),
    );
    const loop = loopAt(this.#depth);
    if (loop && !causes.includes("delete")) {
      for (const each of chosen) await this.#record(each, this.#standingOf(each), "slowed", loop.message);
      await this.#pauseUntil(Date.now() + loop.pauseMs);
    }
    for (const each of chosen) await this.#finish(each);
    const finalizers = resource === "agent" && causes.includes("delete") ? { [uid]: false } : {};
    await this.#shift.progress.save({ entries: { [cycleKey(cycle)]: undefined }, finalizers });
  }

  #choose(registry: Registry): Chosen[] {
    return registry.choose(this.#cycle.resource, this.#cycle.causes, revisionOf(this.#cycle));
  }

  #standingOf({ handler }: Chosen): Standing {
    const { standings } = this.#cycle;
    return (Object.hasOwn(standings, handler.id) && standings[handler.id]) || unstarted;
  }

  /** Returns whether it succeeded. */
  async #finish(chosen: Chosen): Promise<boolean> {
    for (;;) {
      const standing = this.#standingOf(chosen);
      if (standing.state === "succeeded" || standing.state === "gave up") return standing.state === "succeeded";
      if (standing.state === "running") {
        await this.#record(chosen, { ...standing, state: "waiting" }, "interrupted", "the reactor stopped");
      } else if (standing.retryAt !== undefined && !(await this.#pauseUntil(standing.retryAt, standing.knewGone))) {
        await this.#record(
          chosen,
          { ...standing, state: "gave up" },
          "gave up",
          `the ${this.#cycle.resource} is leaving`,
        );
      } else {
        const subs = await this.#shift.limit(() => this.#attempt(chosen, standing));
        if (subs) await this.#finishSubs(chosen, subs);
      }
    }
  }

  /** Returns its sub-handlers, if it has returned and has some. After a restart it is called again to register them. */
  async #attempt(chosen: Chosen, before: Standing): Promise<Chosen[] | undefined> {
    const { handler, cause } = chosen;
    const { name, resource } = this.#cycle;
    const { failures, round } = before;
    const isReplay = before.state === "returned";
    const standing: Standing = { state: before.state, attempt: before.attempt + Number(!isReplay), failures, round };
    // Only the active copy can store this, so no other begins a handler.
    await this.#record(chosen, isReplay ? standing : { ...standing, state: "running" });

    const registry = new Registry(handler.id);
    const sub = (...given: unknown[]): void => registry.add(resource, cause, ...optionsAndFunction(given));
    const turn = { handler, logger: this.#loggerOf(handler), depth: this.#depth, seed: `${name}#${round}` };
    const context = { ...this.#viewOf(handler), cause, attempt: standing.attempt, gone: !this.#known, sub };
    // The turn lasts until its outcome is stored, by when its last change has come through the log.
    const endTurn = this.#lane.watch.beginTurn(this.#cycle.depth);
    try {
      await call(this.#shift, turn, context);
      const subs = this.#choose(registry);
      if (subs.length > 0) await this.#record(chosen, { ...standing, state: "returned" });
      else await this.#record(chosen, { ...standing, state: "succeeded" }, "succeeded");
      return subs.length > 0 ? subs : undefined;
    } catch (error) {
      this.#shift.signal.throwIfAborted();
      const next = { ...this.#afterFailure(handler, standing, error), knewGone: context.gone };
      await this.#record(chosen, next, next.state === "gave up" ? "gave up" : "failed", messageOf(error), error);
      return undefined;
    } finally {
      endTurn();
    }
  }

  async #finishSubs(parent: Chosen, subs: readonly Chosen[]): Promise<void> {
    const failed: string[] = [];
    for (const sub of subs) if (!(await this.#finish(sub))) failed.push(sub.handler.id);
    const state = failed.length > 0 ? "gave up" : "succeeded";
    const message = failed.length > 0 ? `${failed.join(", ")} gave up` : undefined;
    await this.#record(parent, { ...this.#standingOf(parent), state }, state, message);
  }

  #afterFailure({ options: { retries = 5, backoffMs = 1000 } }: Handler, standing: Standing, error: unknown): Standing {
    const isTemporary = error instanceof TemporaryError;
    // Nothing is worth waiting for without end once the object has gone.
    const failures = standing.failures + Number(!isTemporary || !this.#known);
    if (error instanceof PermanentError || failures > retries) return { ...standing, failures, state: "gave up" };
    const delayMs = isTemporary
      ? error.delayMs
      : Math.min(Math.max(backoffMs, longestBackoffMs), backoffMs * 2 ** (failures - 1));
    // Its jobs may be running still, so the next attempt must find them and not start others.
    const isInDoubt = hasCode(error, "DEADLINE_EXCEEDED", "UNAVAILABLE");
    return {
      ...standing,
      failures,
      state: "waiting",
      round: standing.round + Number(!isInDoubt),
      retryAt: Date.now() + delayMs,
    };
  }

  /**
   * Returns false, and early, if the object is leaving and this is not its delete cycle. That
   * one goes on early if the object has gone, as by `--force`, and its handler has yet to hear so.
   */
  async #pauseUntil(timeMs: number, knewGone = false): Promise<boolean> {
    // The date is only for a copy that takes over. This one's wait holds through a step of the clock.
    const deadline = performance.now() + timeMs - Date.now();
    while (this.#known?.leaving === false || this.#cycle.causes.includes("delete")) {
      if (performance.now() >= deadline || !(this.#known || knewGone)) return true;
      await this.#lane.notifier.wait(this.#shift.signal, Math.min(deadline - performance.now(), limits.durationMs));
    }
    return false;
  }

  get #known(): Known | undefined {
    return this.#shift.progress.get(`object/${this.#cycle.resource}/${this.#cycle.uid}`);
  }

  #viewOf({ options }: Handler): object {
    const { body, ...sides } = structuredClone(revisionOf(this.#cycle));
    const [old, now] = [sides.old, sides.new].map((side) => valueAt(side, pathOf(options.field) ?? []));
    return { body, old, new: now, diff: diffOf(old, now) };
  }

  #loggerOf({ id }: Handler): Logger {
    return this.#shift.logger.child({ handler: id, [this.#cycle.resource]: this.#cycle.body.id });
  }

  /** Stores where a handler stands. With an outcome, that also goes into the history and the log. */
  async #record(
    { handler, cause }: Chosen,
    standing: Standing,
    outcome?: HistoryEntry["outcome"],
    why?: string,
    err?: unknown,
  ): Promise<void> {
    const { progress } = this.#shift;
    const cycle = this.#cycle;
    cycle.standings[handler.id] = standing;
    const entries: Record<string, unknown> = { [cycleKey(cycle)]: cycle };
    const { attempt } = standing;
    // A job's history expires with it.
    if (outcome && (cycle.resource === "agent" || this.#known)) {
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
