import { limits } from "@muster/protocol";
import { dueAt, judgeOverlap, judgeSlot, latenessMs, nextSlot, type Verdict } from "@muster/schedule";
import type { Identity } from "../executions/record.ts";
import { type Notice, noticeOf } from "../notifications/events.ts";
import type { LedgerEntry, OpenSlot, RunningSlot, ScheduleRecord, Started, StartingSlot, Streak } from "./record.ts";

/** Time for a first attempt, even for a slot that is judged at the last moment. */
const leastTimeToStartMs = 10_000;

/** While a schedule keeps failing or is blocked, it says so again no more often than this. */
const reminderMs = 3_600_000;

/** Fewer slots in a row than this may be skipped for one that is merely slow. */
const blockedSlots = 3;

/** How an attempt to start a slot has ended. */
export type StartOutcome =
  | ({ readonly outcome: "started" } & Started)
  | { readonly outcome: "missed" }
  | { readonly outcome: "skipped"; readonly reason: "refused" | "orphaned"; readonly error?: string };

/** A change of a schedule, as it is being made. It does no I/O. Each slot leaves here through exactly one entry. */
export class ScheduleDraft {
  record: ScheduleRecord;
  readonly entries: LedgerEntry[] = [];
  readonly notices: Notice[] = [];
  readonly #now: number;

  constructor(record: ScheduleRecord, now: number) {
    this.record = record;
    this.#now = now;
  }

  /** When its next slot is to start. */
  get dueAt(): number | undefined {
    const { nextAt } = this.record;
    return nextAt === undefined ? undefined : dueAt(this.record, nextAt);
  }

  /** Judges the slots that wait, and then those that are due, a ledger's worth at most. */
  judge(): void {
    for (const slot of this.record.open) {
      const earlier = this.record.open.indexOf(slot);
      if (slot.state === "triggered") this.#apply(slot, judgeOverlap(this.record, earlier));
      else if (slot.state === "queued") this.#judgeQueued(slot, earlier);
    }
    for (let i = 0; i < limits.ledgerEntries && (this.dueAt ?? Number.POSITIVE_INFINITY) <= this.#now; i++) {
      const { nextAt: at = 0, timing, open, lastAt } = this.record;
      this.#apply({ at }, judgeSlot(this.record, at, this.#now, open.length));
      this.record = { ...this.record, nextAt: nextSlot(timing, at), lastAt: Math.max(lastAt, at) };
    }
  }

  /** Adds a slot that is due now, and returns its time, which no other slot has. */
  trigger({ uid, name }: Identity): number {
    const { timing, lastAt, open } = this.record;
    const earliest = Math.max(this.#now, lastAt + 1);
    const at = nextSlot(timing, earliest - 1) === earliest ? earliest + 1 : earliest;
    const slot = { at, state: "triggered", trigger: { uid, name } } as const;
    this.record = { ...this.record, lastAt: at, open: [...open, slot] };
    if (open.length >= limits.openSlots) this.#apply(slot, { outcome: "skipped", reason: "overlap" });
    return at;
  }

  recordStart(slot: StartingSlot, started: StartOutcome): void {
    const { at, trigger, by } = slot;
    if (started.outcome === "started") {
      const { outcome: _, ...ids } = started;
      this.#replace(at, { at, trigger, by, state: "running", ...ids });
    } else this.#replace(at, undefined);
    this.#enter(slot, started);
    if (started.outcome !== "skipped") return;
    if (started.reason === "refused") this.#tell({ at }, "refused");
    else if (by.uid === this.record.owner.uid) this.orphan();
  }

  /** `result` is "succeeded", "unknown", or how it failed. */
  recordEnd(slot: RunningSlot, result: string): void {
    const { job, execution, startedAt } = slot;
    this.#replace(slot.at, undefined);
    this.record = { ...this.record, blocked: this.record.blocked && { ...this.record.blocked, count: 0 } };
    this.#enter(slot, { outcome: "started", job, execution, startedAt, result });
    if (result !== "unknown") this.#tell(slot, result);
  }

  orphan(): void {
    const { name, owner, paused, meshOwned } = this.record;
    if (paused === "orphaned" || meshOwned) return;
    this.record = { ...this.record, paused: "orphaned" };
    this.notices.push(noticeOf(["failed", "missed"], { type: "schedule.orphaned", schedule: name, owner: owner.name }));
  }

  #judgeQueued(slot: OpenSlot, earlier: number): void {
    const { paused, overlap } = this.record;
    if (paused === "orphaned" || (paused && !slot.trigger)) this.#apply(slot, { outcome: "skipped", reason: paused });
    else if (earlier === 0 || overlap === "allow") this.#apply(slot, { outcome: "start" });
  }

  #apply(slot: Pick<OpenSlot, "at" | "trigger">, verdict: Verdict): void {
    const { at, trigger } = slot;
    if (verdict.outcome === "queue") this.#replace(at, { at, trigger, state: "queued" });
    else if (verdict.outcome === "start") {
      const waited = this.record.open.some((each) => each.at === at);
      const latest = (waited ? this.#now : dueAt(this.record, at)) + latenessMs(this.record);
      const deadline = Math.max(latest, this.#now + leastTimeToStartMs);
      this.#replace(at, { at, trigger, state: "starting", by: this.record.owner, deadline });
    } else {
      this.#replace(at, undefined);
      this.#enter(slot, verdict as Omit<LedgerEntry, "at">);
    }
  }

  /** Puts `next` in the place of the open slot at this time, or after the others. */
  #replace(at: number, next: OpenSlot | undefined): void {
    const open = [...this.record.open];
    const found = open.findIndex((slot) => slot.at === at);
    open.splice(found === -1 ? open.length : found, 1, ...(next ? [next] : []));
    this.record = { ...this.record, open };
  }

  #enter({ at, trigger }: Pick<OpenSlot, "at" | "trigger">, outcome: Omit<LedgerEntry, "at">): void {
    const entry = { at, ...outcome, triggeredBy: trigger?.name };
    this.entries.push(entry);
    if (outcome.reason === "overlap" && !trigger) this.#tellBlocked();
    if (at >= (this.record.last?.at ?? 0)) this.record = { ...this.record, last: entry };
  }

  #tell({ at, job, execution }: Pick<LedgerEntry, "at" | "job" | "execution">, result: string): void {
    const { name: schedule, failing } = this.record;
    const details = { schedule, slot: new Date(at).toISOString(), result, job, execution };
    if (result === "succeeded") {
      if (failing)
        this.notices.push(noticeOf(["recovered"], { type: "schedule.recovered", ...details, failures: failing.count }));
      this.record = { ...this.record, failing: undefined };
      return;
    }
    const notice = (failures: number): Notice =>
      noticeOf(["failed"], { type: "schedule.failed", ...details, failures });
    this.record = { ...this.record, failing: this.#extend(failing, 1, notice) };
  }

  #tellBlocked(): void {
    const { name: schedule, blocked } = this.record;
    const notice = (skipped: number): Notice => noticeOf(["missed"], { type: "schedule.blocked", schedule, skipped });
    this.record = { ...this.record, blocked: this.#extend(blocked, blockedSlots, notice) };
  }

  /** Adds a slot to the streak, and tells of it if it is long enough and was not told of lately. */
  #extend(streak: Streak | undefined, least: number, noticeFor: (count: number) => Notice): Streak {
    const [count, toldAt] = [(streak?.count ?? 0) + 1, streak?.toldAt];
    if (count < least || (toldAt !== undefined && Math.abs(this.#now - toldAt) < reminderMs)) return { count, toldAt };
    this.notices.push(noticeFor(count));
    return { count, toldAt: this.#now };
  }
}
