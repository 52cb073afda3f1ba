import { expect, test } from "vitest";
import { parseWhen } from "./when.ts";

const now = Date.parse("2026-03-10T12:00:00Z");

test.each([
  ["12h", "2026-03-10T00:00:00.000Z"],
  ["1d30m", "2026-03-09T11:30:00.000Z"],
  ["99999d", "1970-01-01T00:00:00.000Z"],
  ["2026-03-01", "2026-03-01T00:00:00.000Z"],
  ["2026-03-01T22:00:00.25Z", "2026-03-01T22:00:00.250Z"],
  ["2026-03-01 22:00+02:00", "2026-03-01T20:00:00.000Z"],
  ["2026-03-01t22:00:00z", "2026-03-01T22:00:00.000Z"],
])("reads %s", (text, time) => {
  expect(parseWhen(text, now).toISOString()).toBe(time);
});

test.each([
  "",
  "yesterday",
  "-1h",
  "2026-02-30",
  "2026-13-01",
  "2026-03-01T25:00:00Z",
  "2026-03-01T22:00:00",
  "03/01/2026",
])("refuses %j", (text) => {
  expect(() => parseWhen(text, now)).toThrow(/such as 12h/);
});
