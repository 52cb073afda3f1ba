import { isDeepStrictEqual } from "node:util";
import type { Change } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { EventLanes } from "./event-lanes.ts";
import type { Cause } from "./handler.ts";
import { type HistoryEntry, historyKey, oldestOf } from "./history.ts";
import type { Lanes } from "./lanes.ts";
import { type Known, persistently } from "./progress.ts";
import type { Shift } from "./shift.ts";
import type { Source } from "./sources.ts";

const departuresPerSweep = 100;

/**
 * Takes one resource's changes from the log, and makes cycles of those that a handler wants. A cycle is
 * stored along with the cursor, so no handler holds the log up and no change is taken twice.
 */
export class Intake<Subject> {
  readonly #source: Source<Subject>;
  readonly #shift: Shift;
  readonly #lanes: Lanes;
  readonly #events: EventLanes;
  readonly #cursorKey: string;
  readonly #objects: string;
  /** The uids of the objects that have changed since the log last had no more. */
  readonly #changed = new Set<string>();
  /** Since the last sweep. The first is at the start. */
  #departures = departuresPerSweep;

  constructor(source: Source<Subject>, shift: Shift, lanes: Lanes) {
    this.#source = source;
    this.#shift = shift;
    this.#lanes = lanes;
    this.#events = new EventLanes(shift);
    this.#cursorKey = `cursor/${source.resource}`;
    this.#objects = `object/${source.resource}/`;
  }

  /** Calls `onCaughtUp` once, when all that happened before the start has been taken in and stored. */
  async run(onCaughtUp: () => void): Promise<never> {
    const { progress, signal, logger } = this.#shift;
    let starting = true;
    if (!progress.get(this.#cursorKey)) await this.#reconcile();
    for (;;) {
      try {
        for await (const { changes, cursor, caughtUp } of this.#source.follow({
          cursor: progress.get(this.#cursorKey),
          signal,
        })) {
          for (const change of changes) this.#take(change);
          if (starting && caughtUp) this.#resume();
          if (caughtUp) this.#settle();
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

  /** For a resource that has lost its handlers. If it gets others, it begins afresh. */
  async abandon(): Promise<void> {
    const { progress, signal } = this.#shift;
    const keys = progress.under(this.#objects).map(([key]) => key);
    if (keys.length === 0 && !progress.get(this.#cursorKey)) return;
    for (const subject of this.#source.resource === "agent" ? await persistently(this.#source.list, signal) : []) {
      const { uid, finalized } = this.#source.read(subject, "", undefined);
      if (finalized) progress.save({ finalizers: { [uid]: false } });
    }
    for (const key of [this.#cursorKey, ...keys]) progress.save({ entries: { [key]: undefined } });
    await progress.save({});
  }

  #take({ cursor, kind, subject }: Change<Subject>): void {
    const source = this.#source;
    const before = this.#shift.progress.get<Known>(this.#objects + source.uidOf(subject));
    const now = source.read(subject, kind, before?.body);
    // The listing that it began with was taken later.
    if (before && now.revision <= before.revision) return;
    const { resource } = source;
    const inheritedDepth = this.#shift.effects.claim(resource, now.body.id, kind);
    this.#events.add({ resource, kind, body: now.body, inheritedDepth });
    const isGone = kind === source.last;
    const isNews = kind === source.first || source.isNews(subject, undefined);
    // Of an object that was there before the reactor, only what happens from now on can be told.
    this.#note(before ?? (isNews ? undefined : now), now, isGone, cursor, { inheritedDepth });
  }

  /** Without the log, only the difference between what was known and what is can be handled. */
  async #reconcile(): Promise<void> {
    const { progress, signal } = this.#shift;
    const source = this.#source;
    const seen = progress.get<string>(this.#cursorKey);
    let cursor = "";
    for await ({ cursor } of source.follow({ signal })) break;
    const subjects = await persistently(source.list, signal);
    const listed = new Set(subjects.map(source.uidOf));
    for (const [, known] of progress.under<Known>(this.#objects)) {
      if (!listed.has(known.uid)) this.#note(known, known, true, cursor);
    }
    for (const subject of subjects) {
      const before = progress.get<Known>(this.#objects + source.uidOf(subject));
      const isNews = source.isNews(subject, seen === undefined ? undefined : Number.parseInt(seen, 10));
      if (before || isNews) this.#note(before, source.read(subject, "", undefined), false, cursor);
    }
    await progress.save({ entries: { [this.#cursorKey]: cursor } });
  }

  #note(
    before: Known | undefined,
    now: Known,
    isGone: boolean,
    cursor: string,
    logged?: { inheritedDepth: Promise<number> },
  ): void {
    const { resource } = this.#source;
    const { uid, body, finalized } = now;
    const cause = causeOf(before, now, isGone);
    const old = cause === "create" ? undefined : cause === "delete" ? body : before?.body;
    const entries: Record<string, unknown> = { [this.#objects + uid]: isGone ? undefined : now };
    if (logged) entries[this.#cursorKey] = cursor;
    if (isGone && resource === "job") entries[historyKey(resource, uid)] = undefined;
    // A delete cycle ends by releasing the finalizer, so that one is needed even if no handler wants it.
    const always = cause === "delete" && finalized;
    const cycle =
      cause &&
      this.#lanes.add({ name: `${uid}@${cursor}`, resource, uid, causes: [cause], body, old }, { always, ...logged });
    this.#shift.progress.save({ entries: { ...entries, ...cycle } });
    this.#lanes.wake(resource, body);
    this.#changed.add(uid);
    this.#departures += Number(isGone);
  }

  /** The work that waits until the log has no more. */
  #settle(): void {
    if (this.#source.resource === "agent") {
      this.#settleFinalizers();
      if (this.#departures >= departuresPerSweep) this.#sweepHistories();
    }
    this.#changed.clear();
  }

  #sweepHistories(): void {
    const { progress } = this.#shift;
    const present = new Set(progress.under<Known>(this.#objects).map(([, { body }]) => historyKey("agent", body.id)));
    const departed = progress.under<HistoryEntry[]>(historyKey("agent", "")).filter(([key]) => !present.has(key));
    for (const key of oldestOf(departed)) progress.save({ entries: { [key]: undefined } });
    this.#departures = 0;
  }

  /**
   * Only from the newest state: by an older one, a member that is by now being removed could be let go
   * unhandled. A change of its finalizers is in the log too, so one that was asked for in vain is put right.
   */
  #settleFinalizers(): void {
    for (const uid of this.#changed) {
      const known = this.#shift.progress.get<Known>(this.#objects + uid);
      if (known === undefined) continue;
      // A delete cycle ends by releasing it, and one that never connected has no cycle.
      const wanted = known.leaving ? known.finalized && !known.unborn : this.#hasDeleteHandler(known);
      if (wanted !== known.finalized) this.#shift.progress.save({ finalizers: { [uid]: wanted } });
    }
  }

  #hasDeleteHandler({ body, unborn }: Known): boolean {
    const { registry, logger } = this.#shift;
    const chosen = registry.choose("agent", ["delete"], { body, old: body, new: undefined }, ({ id }, reason) => {
      // It has no facts yet, which a filter need not expect.
      if (!unborn) logger.error({ handler: id, agent: body.id }, reason);
    });
    return chosen.length > 0;
  }

  /** The handlers may be others than at the last start. */
  #resume(): void {
    const { progress, holder } = this.#shift;
    const { resource, isLive } = this.#source;
    for (const [, known] of progress.under<Known>(this.#objects)) {
      const { uid, body, unborn, leaving } = known;
      const cycle = { name: `${uid}@${holder}`, resource, uid, causes: ["resume" as const], body, old: body };
      if (isLive(body) && !unborn && !leaving) progress.save({ entries: this.#lanes.addResume(cycle) });
      this.#changed.add(uid);
    }
  }
}

function causeOf(before: Known | undefined, now: Known, isGone: boolean): Cause | undefined {
  if (now.unborn || (before?.leaving && !before.unborn)) return undefined;
  if (isGone || now.leaving) return before || !isGone ? "delete" : undefined;
  if (before === undefined || before.unborn) return "create";
  return isDeepStrictEqual(before.body, now.body) ? undefined : "update";
}
