import { expect, test } from "vitest";
import { formatDuration, fromMs, parseDuration, toMs } from "./time.ts";

test.each([
  ["500ms", 500],
  ["1.5s", 1500],
  ["30", 30_000],
  ["1h30m", 5_400_000],
  ["7d", 604_800_000],
])("reads %s", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(["", "s", "-1s", "1x", "1 s", "1s2", "1e3", "1M"])("refuses %j", (text) => {
  expect(() => parseDuration(text)).toThrow("is not a duration");
});

test.each([
  [35.4, "35ms"],
  [999.7, "1s"],
  [59_990, "1m"],
  [125_000, "2m5s"],
  [604_800_000, "7d"],
])("writes %d", (ms, text) => {
  expect(formatDuration(ms)).toBe(text);
});

test.each([0, 1, 1500, -1500, 1_798_192_112_811])("carries %d ms through a Duration", (ms) => {
  expect(toMs(fromMs(ms))).toBe(ms);
});
