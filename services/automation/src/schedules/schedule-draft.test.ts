import { dueAt, nextSlots } from "@muster/schedule";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ScheduleDraft } from "./schedule-draft.ts";

const minute = 60_000;
const owner = { kind: "token", uid: "u", name: "ann", role: "operator" };

/** A schedule of every minute, with no mesh. */
class Simulation {
  now = 0;
  readonly entries = [];
  readonly notices = [];

  constructor(rules) {
    const timing = { everyMs: minute, from: 0 };
    this.record = {
      uid: "s",
      name: "s",
      timing,
      overlap: "skip",
      owner,
      nextAt: minute,
      lastAt: 0,
      open: [],
      ...rules,
    };
  }

  change(edit) {
    const draft = new ScheduleDraft(this.record, this.now);
    edit(draft);
    this.record = JSON.parse(JSON.stringify(draft.record));
    this.entries.push(...draft.entries.filter(({ result }) => !result));
    this.notices.push(...draft.notices.map(({ event }) => JSON.parse(event)));
  }

  turnAt(now) {
    this.now = now;
    this.change((draft) => draft.judge());
    for (const slot of this.record.open.filter(({ state }) => state === "starting")) {
      this.change((draft) => draft.recordStart(slot, { outcome: "started", job: "j", startedAt: now }));
    }
  }

  endOldest(result = "succeeded") {
    const slot = this.record.open.find(({ state }) => state === "running");
    if (slot) this.change((draft) => draft.recordEnd(slot, result));
  }

  get outcomes() {
    return this.entries.toSorted((a, b) => a.at - b.at).map(({ outcome, reason }) => reason ?? outcome);
  }
}

test.each([
  [{}, ["missed", "missed", "missed", "started"]],
  [{ catchUpMs: 2.6 * minute }, ["missed", "started", "overlap", "overlap"]],
  [{ catchUpMs: 10 * minute, overlap: "allow" }, ["started", "started", "started", "started"]],
  [{ catchUpMs: 10 * minute, overlap: "queue" }, ["started"]],
  [{ paused: "paused" }, ["paused", "paused", "paused", "paused"]],
])("after an outage with %j, the slots are %j", (rules, outcomes) => {
  const schedule = new Simulation(rules);
  schedule.turnAt(4.5 * minute);
  expect(schedule.outcomes).toEqual(outcomes);
});

test("a nightly slot is missed after a minute, unless it may catch up", () => {
  for (const [rules, lateMs, outcome] of [
    [{}, minute, "started"],
    [{}, minute + 1, "missed"],
    [{ catchUpMs: 60 * minute }, 59 * minute, "started"],
  ]) {
    const schedule = new Simulation({ ...rules, timing: { at: minute } });
    schedule.turnAt(minute + lateMs);
    expect(schedule.outcomes).toEqual([outcome]);
  }
});

test("jitter spreads the slots, and never past its bound", () => {
  const delays = Array.from({ length: 100 }, (_, i) => dueAt({ uid: `s${i}`, jitterMs: 1000 }, 0));
  expect(new Set(delays.map((ms) => Math.floor(ms / 250)))).toEqual(new Set([0, 1, 2, 3]));
});

test("a schedule that keeps failing says so once an hour, and once more when it recovers", () => {
  const schedule = new Simulation({});
  for (let slot = 1; slot <= 70; slot++) {
    schedule.turnAt(slot * minute);
    schedule.endOldest(slot < 69 ? "failed" : "succeeded");
  }
  expect(schedule.notices.map(({ type, failures }) => [type, failures])).toEqual([
    ["schedule.failed", 1],
    ["schedule.failed", 61],
    ["schedule.recovered", 68],
  ]);
});

test("every slot gets one entry, through outages, pauses, triggers and a clock that steps back", () => {
  const rules = fc.record({
    overlap: fc.constantFrom("skip", "queue", "allow"),
    catchUpMs: fc.constantFrom(undefined, 3 * minute),
    jitterMs: fc.constantFrom(undefined, minute),
  });
  const events = fc.array(
    fc.constantFrom(0, 1, minute - 1, minute, 5 * minute, -2 * minute, "end", "end", "pause", "trigger"),
    { size: "medium" },
  );
  const property = fc.property(rules, events, (given, happenings) => {
    const schedule = new Simulation(given);
    let triggers = 0;
    for (const event of happenings) {
      if (event === "end") schedule.endOldest();
      if (event === "pause") schedule.record.paused = schedule.record.paused ? undefined : "paused";
      if (event === "trigger") schedule.change((draft) => draft.trigger(owner, triggers++));
      schedule.turnAt(Math.max(0, schedule.now + (typeof event === "number" ? event : 0)));
      const running = schedule.record.open.filter(({ state }) => state === "running");
      if (given.overlap !== "allow") expect(running.length).toBeLessThanOrEqual(1);
    }
    while (schedule.record.open.length > 0) {
      schedule.endOldest();
      schedule.turnAt(schedule.now);
    }
    const { timing, nextAt } = schedule.record;
    const times = schedule.entries.map(({ at }) => at);
    const regular = schedule.entries.flatMap(({ at, triggeredBy }) => (triggeredBy ? [] : at));
    expect(regular.sort((a, b) => a - b)).toEqual(nextSlots(timing, 0, nextAt / minute - 1));
    expect([new Set(times).size, times.length]).toEqual(Array(2).fill(regular.length + triggers));
    expect(dueAt(schedule.record, nextAt)).toBeGreaterThan(schedule.now);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
