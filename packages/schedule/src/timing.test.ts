import fc from "fast-check";
import { expect, test } from "vitest";
import { nextSlot, nextSlots, timingOf } from "./timing.ts";

function next(cron: string, zone: string, after: string, count: number): string[] {
  const ms = Date.parse(`${after}Z`);
  return nextSlots(timingOf({ cron, zone }, ms), ms, count).map((slot) => new Date(slot).toISOString().slice(5, 16));
}

test.each([
  ["30 2 * * *", "Europe/Berlin", "2027-03-27T00:00", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]],
  ["15,30 2 * * *", "Europe/Berlin", "2027-03-27T22:00", ["03-28T01:00", "03-29T00:15"]],
  ["*/30 * * * *", "Europe/Berlin", "2027-03-28T00:00", ["03-28T00:30", "03-28T01:00", "03-28T01:30"]],
  ["30 2 * * *", "America/New_York", "2027-03-13T12:00", ["03-14T07:00", "03-15T06:30"]],
  ["15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00", ["10-02T15:30", "10-03T15:15"]],
  ["0 0 * * *", "America/Santiago", "2027-09-04T12:00", ["09-05T04:00", "09-06T03:00"]],
])("a time that does not exist is due once, just after the gap: %s in %s", (cron, zone, after, slots) => {
  expect(next(cron, zone, after, slots.length)).toEqual(slots);
});

test.each([
  ["30 2 * * *", "Europe/Berlin", "2027-10-30T12:00", ["10-31T00:30", "11-01T01:30"]],
  ["30 2 * * *", "Europe/Berlin", "2027-10-31T01:10", ["11-01T01:30"]],
  ["30 * * * *", "Europe/Berlin", "2027-10-30T23:00", ["10-30T23:30", "10-31T00:30", "10-31T02:30"]],
  ["30 1 * * *", "America/New_York", "2027-11-06T12:00", ["11-07T05:30", "11-08T06:30"]],
])("a time that occurs twice is due once: %s in %s", (cron, zone, after, slots) => {
  expect(next(cron, zone, after, slots.length)).toEqual(slots);
});

test("a day and a weekday are alternatives unless one begins with a star, as in cron", () => {
  expect(next("0 0 */2 * MON", "UTC", "2027-01-01T00:00", 2)).toEqual(["01-11T00:00", "01-25T00:00"]);
  expect(next(" 0 0  1 * MON ", "", "2027-01-26T00:00", 2)).toEqual(["02-01T00:00", "02-08T00:00"]);
  expect(next("0 0 13 * FRI", "", "2027-01-09T00:00", 2)).toEqual(["01-13T00:00", "01-15T00:00"]);
});

test("the slots are the same from whatever moment they are asked for", () => {
  const changes = [Date.parse("2027-03-28T01:00Z"), Date.parse("2027-10-31T01:00Z")];
  const crons = ["*/20 * * * *", "10 1-3 * * *", "59 1,2 * * *"];
  const property = fc.property(
    fc.constantFrom(...crons),
    fc.constantFrom(...changes),
    fc.integer({ min: -7_200_000, max: 7_200_000 }),
    (cron, change, offset) => {
      const timing = { cron, zone: "Europe/Berlin" };
      const all = nextSlots(timing, change - 7_200_001, 20);
      expect(nextSlot(timing, change + offset)).toBe(all.find((slot) => slot > change + offset));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([
  [{ cron: "61 * * * *" }, "Invalid value for minute"],
  [{ cron: "* * * * * *" }, "five fields"],
  [{ cron: "2027-05-01T00:00:00" }, "five fields"],
  [{ cron: "@reboot" }, "not a cron expression"],
  [{ cron: "0 0 30 2 *" }, "never due"],
  [{ cron: "@daily", zone: "BST" }, "not a time zone"],
  [{ cron: "@daily", zone: "Mars/Olympus" }, "not a time zone"],
  [{ every: { seconds: 0, nanos: 5e8 } }, "from 1s"],
  [{ every: { seconds: 60, nanos: 0 }, zone: "UTC" }, "only with a cron"],
  [{}, "needs a cron expression"],
])("refuses %j", (timing, problem) => {
  expect(() => timingOf(timing, 0)).toThrow(problem);
});
