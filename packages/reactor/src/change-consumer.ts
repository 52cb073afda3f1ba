import { isDeepStrictEqual } from "node:util";
import type { Change } from "@muster/client";
import { hasCode } from "@muster/protocol";
import type { ActiveReactor } from "./active-reactor.ts";
import type { CycleQueues } from "./cycle-queues.ts";
import { EventQueues } from "./event-queues.ts";
import type { Cause } from "./handler.ts";
import { type HistoryEntry, historiesToDelete, historyKey } from "./history.ts";
import { type ObjectState, retryWhileUnavailable } from "./progress.ts";
import type { Source } from "./sources.ts";

const departuresPerSweep = 100;

/**
 * Consumes one resource's log of changes, and makes a cycle of each change that a handler wants. A cycle is stored
 * together with the cursor, so no handler holds up the log, and no change is consumed twice.
 */
export class ChangeConsumer<Subject> {
  readonly #source: Source<Subject>;
  readonly #reactor: ActiveReactor;
  readonly #queues: CycleQueues;
  readonly #events: EventQueues;
  readonly #cursorKey: string;
  readonly #objectPrefix: string;
  /** The uids of the objects that have changed since this last caught up with the log. */
  readonly #changed = new Set<string>();
  /**
   * Objects that have left since the last sweep of histories. It starts full, so that there is a sweep at the start.
   */
  #departures = departuresPerSweep;

  constructor(source: Source<Subject>, reactor: ActiveReactor, queues: CycleQueues) {
    this.#source = source;
    this.#reactor = reactor;
    this.#queues = queues;
    this.#events = new EventQueues(reactor);
    this.#cursorKey = `cursor/${source.resource}`;
    this.#objectPrefix = `object/${source.resource}/`;
  }

  /** Calls `onCaughtUp` once, when every change from before the start has been consumed and stored. */
  async run(onCaughtUp: () => void): Promise<never> {
    const { progress, signal, logger } = this.#reactor;
    let starting = true;
    if (!progress.get(this.#cursorKey)) await this.#reconcile();
    for (;;) {
      try {
        for await (const { changes, cursor, caughtUp } of this.#source.follow({
          cursor: progress.get(this.#cursorKey),
          signal,
        })) {
          for (const change of changes) this.#consume(change);
          if (starting && caughtUp) this.#resume();
          if (caughtUp) this.#onCaughtUp();
          if (starting || cursor !== progress.get(this.#cursorKey) || changes.length > 0) {
            await progress.save({ entries: { [this.#cursorKey]: cursor } });
          }
          if (starting && caughtUp) onCaughtUp();
          starting &&= !caughtUp;
        }
      } catch (error) {
        if (!hasCode(error, "OUT_OF_RANGE")) throw error;
        const message = "the log of changes was trimmed past this reactor's cursor: reconciling from the current state";
        logger.warn({ resource: this.#source.resource }, message);
        await this.#reconcile();
      }
    }
  }

  /** Forgets a resource that no longer has handlers. If it gets handlers again, it starts from the current state. */
  async abandon(): Promise<void> {
    const { progress, signal } = this.#reactor;
    const keys = progress.under(this.#objectPrefix).map(([key]) => key);
    if (keys.length === 0 && !progress.get(this.#cursorKey)) return;
    for (const subject of this.#source.resource === "agent"
      ? await retryWhileUnavailable(this.#source.list, signal)
      : []) {
      const { uid, finalized } = this.#source.read(subject, "", undefined);
      if (finalized) progress.save({ finalizers: { [uid]: false } });
    }
    for (const key of [this.#cursorKey, ...keys]) progress.save({ entries: { [key]: undefined } });
    await progress.save({});
  }

  #consume({ cursor, kind, subject }: Change<Subject>): void {
    const source = this.#source;
    const before = this.#reactor.progress.get<ObjectState>(this.#objectPrefix + source.uidOf(subject));
    const now = source.read(subject, kind, before?.body);
    // The stored state comes from a listing that is newer than this change.
    if (before && now.revision <= before.revision) return;
    const { resource } = source;
    const inheritedDepth = this.#reactor.effects.claim(resource, now.body.id, kind);
    this.#events.add({ resource, kind, body: now.body, inheritedDepth });
    const isGone = kind === source.deletedKind;
    const isNew = kind === source.createdKind || source.isNew(subject, undefined);
    // For an object that is older than the reactor, only later changes can be handled, so this state is the baseline.
    this.#recordChange(before ?? (isNew ? undefined : now), now, isGone, cursor, { inheritedDepth });
  }

  /** Used when there is no log to follow. It handles the difference between the stored objects and the current ones. */
  async #reconcile(): Promise<void> {
    const { progress, signal } = this.#reactor;
    const source = this.#source;
    const lastCursor = progress.get<string>(this.#cursorKey);
    let cursor = "";
    for await ({ cursor } of source.follow({ signal })) break;
    const subjects = await retryWhileUnavailable(source.list, signal);
    const listed = new Set(subjects.map(source.uidOf));
    for (const [, known] of progress.under<ObjectState>(this.#objectPrefix)) {
      if (!listed.has(known.uid)) this.#recordChange(known, known, true, cursor);
    }
    for (const subject of subjects) {
      const before = progress.get<ObjectState>(this.#objectPrefix + source.uidOf(subject));
      const isNew = source.isNew(subject, lastCursor === undefined ? undefined : Number.parseInt(lastCursor, 10));
      if (before || isNew) this.#recordChange(before, source.read(subject, "", undefined), false, cursor);
    }
    await progress.save({ entries: { [this.#cursorKey]: cursor } });
  }

  #recordChange(
    before: ObjectState | undefined,
    now: ObjectState,
    isGone: boolean,
    cursor: string,
    logged?: { inheritedDepth: Promise<number> },
  ): void {
    const { resource } = this.#source;
    const { uid, body, finalized } = now;
    const cause = causeOf(before, now, isGone);
    const old = cause === "create" ? undefined : cause === "delete" ? body : before?.body;
    const entries: Record<string, unknown> = { [this.#objectPrefix + uid]: isGone ? undefined : now };
    if (logged) entries[this.#cursorKey] = cursor;
    if (isGone && resource === "job") entries[historyKey(resource, uid)] = undefined;
    // A delete cycle ends by releasing the finalizer, so the cycle is needed even if no handler wants it.
    const always = cause === "delete" && finalized;
    const cycle =
      cause &&
      this.#queues.add({ name: `${uid}@${cursor}`, resource, uid, causes: [cause], body, old }, { always, ...logged });
    this.#reactor.progress.save({ entries: { ...entries, ...cycle } });
    this.#queues.wake(resource, body);
    this.#changed.add(uid);
    this.#departures += Number(isGone);
  }

  /** The work that must wait until the log has no more changes. */
  #onCaughtUp(): void {
    if (this.#source.resource === "agent") {
      this.#updateFinalizers();
      if (this.#departures >= departuresPerSweep) this.#sweepHistories();
    }
    this.#changed.clear();
  }

  #sweepHistories(): void {
    const { progress } = this.#reactor;
    const present = new Set(
      progress.under<ObjectState>(this.#objectPrefix).map(([, { body }]) => historyKey("agent", body.id)),
    );
    const departed = progress.under<HistoryEntry[]>(historyKey("agent", "")).filter(([key]) => !present.has(key));
    for (const key of historiesToDelete(departed)) progress.save({ entries: { [key]: undefined } });
    this.#departures = 0;
  }

  /**
   * Adds and removes this reactor's finalizers. This needs the newest state: going by an older state could release a
   * member that is by now being removed, without its handlers having run. A change of finalizers is in the log too, so
   * a request that had no effect is made again.
   */
  #updateFinalizers(): void {
    for (const uid of this.#changed) {
      const known = this.#reactor.progress.get<ObjectState>(this.#objectPrefix + uid);
      if (known === undefined) continue;
      // A leaving member's delete cycle releases the finalizer. A member that never connected has no such cycle.
      const wanted = known.leaving ? known.finalized && !known.unborn : this.#hasDeleteHandler(known);
      if (wanted !== known.finalized) this.#reactor.progress.save({ finalizers: { [uid]: wanted } });
    }
  }

  #hasDeleteHandler({ body, unborn }: ObjectState): boolean {
    const { registry, logger } = this.#reactor;
    const chosen = registry.choose("agent", ["delete"], { body, old: body, new: undefined }, ({ id }, reason) => {
      // A member that never connected has no facts, and a filter need not allow for that.
      if (!unborn) logger.error({ handler: id, agent: body.id }, reason);
    });
    return chosen.length > 0;
  }

  /**
   * Queues the `resume` cycles, and has every finalizer checked, as the handlers may have changed since the last start.
   */
  #resume(): void {
    const { progress, holder } = this.#reactor;
    const { resource, isLive } = this.#source;
    for (const [, known] of progress.under<ObjectState>(this.#objectPrefix)) {
      const { uid, body, unborn, leaving } = known;
      const cycle = { name: `${uid}@${holder}`, resource, uid, causes: ["resume" as const], body, old: body };
      if (isLive(body) && !unborn && !leaving) progress.save({ entries: this.#queues.addResume(cycle) });
      this.#changed.add(uid);
    }
  }
}

function causeOf(before: ObjectState | undefined, now: ObjectState, isGone: boolean): Cause | undefined {
  if (now.unborn || (before?.leaving && !before.unborn)) return undefined;
  if (isGone || now.leaving) return before || !isGone ? "delete" : undefined;
  if (before === undefined || before.unborn) return "create";
  return isDeepStrictEqual(before.body, now.body) ? undefined : "update";
}
