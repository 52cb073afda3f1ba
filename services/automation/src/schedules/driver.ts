import type { Dependencies } from "../dependencies.ts";
import type { Driver } from "../work/worker.ts";
import type { ScheduleRecord } from "./record.ts";
import { ScheduleDraft } from "./schedule-draft.ts";
import { resultOf, startSlot } from "./start-slot.ts";
import { writeSchedule } from "./write.ts";

/** What a slot has started is asked after at a quarter of its age, within these bounds. */
const [soonestPollMs, latestPollMs] = [250, 5000];

/** Judges each slot when it is due, starts it, and records how that ended. It keeps nothing between its turns. */
export function scheduleDriver(deps: Dependencies): Driver {
  const { schedules, clock } = deps;

  /** Returns when the schedule is next due, or "again" if it must be read again at once. */
  async function takeTurn(name: string, signal: AbortSignal): Promise<number | undefined | "again"> {
    const stored = await schedules.get(name);
    if (stored === undefined) return undefined;
    let { revision, record } = stored;

    /** Returns false if somebody else has written first. */
    async function change(edit: (draft: ScheduleDraft) => void): Promise<boolean> {
      const draft = new ScheduleDraft(record, clock.wall);
      edit(draft);
      if (draft.record !== record) revision = await writeSchedule(deps, revision, draft, { isByDriver: true });
      record = draft.record;
      return revision > 0;
    }

    async function startAll(isFresh: boolean): Promise<"done" | "unsure" | "again"> {
      for (const slot of record.open.filter((each) => each.state === "starting")) {
        const outcome = await startSlot(deps, record, stored?.action() ?? {}, slot, { isFresh, signal });
        if (outcome === undefined) return "unsure";
        if (!(await change((draft) => draft.recordStart(slot, outcome)))) return "again";
      }
      return "done";
    }

    // The overlap rule needs to know what has become of the earlier slots.
    const leftOver = await startAll(false);
    if (leftOver !== "done") return leftOver === "again" ? leftOver : clock.wall + latestPollMs;
    const running = record.open.filter((slot) => slot.state === "running");
    const results = await Promise.all(running.map((slot) => resultOf(deps, record, slot, signal)));
    const isJudged = await change((draft) => {
      for (const [i, slot] of running.entries()) if (results[i]) draft.recordEnd(slot, results[i]);
      draft.judge();
    });
    return isJudged && (await startAll(true)) === "done" ? nextTurn(record, clock.wall) : "again";
  }

  return {
    // Past this, slots that are due together wait in Redis, where another replica can take them.
    concurrency: 64,
    async drive(name, { signal }) {
      for (;;) {
        const next = await takeTurn(name, signal);
        if (next !== "again") return next;
        signal.throwIfAborted();
      }
    },
  };
}

function nextTurn(record: ScheduleRecord, now: number): number | undefined {
  const polls = record.open.map((slot) => {
    const ageMs =
      slot.state === "running" ? now - slot.startedAt : record.open.length > 1 ? Number.POSITIVE_INFINITY : 0;
    return now + Math.min(Math.max(Math.round(ageMs / 4), soonestPollMs), latestPollMs);
  });
  const soonest = Math.min(new ScheduleDraft(record, now).dueAt ?? Number.POSITIVE_INFINITY, ...polls);
  return Number.isFinite(soonest) ? soonest : undefined;
}
