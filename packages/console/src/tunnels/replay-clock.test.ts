import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ReplayClock } from "./replay-clock.ts";

const never = new AbortController().signal;

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

/** Plays events with these delays, and notes when each was let through. */
function play(clock: ReplayClock, ...delaysMs: number[]): number[] {
  const [since, times] = [performance.now(), [] as number[]];
  void (async () => {
    for (const delayMs of delaysMs) {
      await clock.wait(delayMs, never);
      times.push(performance.now() - since);
    }
  })();
  return times;
}

test("a pause and a new speed apply to the wait that is under way", async () => {
  const clock = new ReplayClock();
  const times = play(clock, 1000, 2000);
  await vi.advanceTimersByTimeAsync(400);
  clock.setSpeed(0);
  await vi.advanceTimersByTimeAsync(10_000);
  expect([times, clock.positionMs]).toEqual([[], 400]);
  clock.setSpeed(2);
  await vi.advanceTimersByTimeAsync(10_000);
  expect([times, clock.positionMs]).toEqual([[10_700, 11_700], 3000]);
});

test("skipping waits for nothing", async () => {
  const clock = new ReplayClock();
  const times = play(clock, 2000, 2000, 2000);
  clock.setSpeed(Infinity);
  await vi.advanceTimersByTimeAsync(0);
  expect([times, clock.positionMs]).toEqual([[0, 0, 0], 6000]);
});

test("a recording that is slow to arrive is not then played in a rush", async () => {
  const clock = new ReplayClock();
  await vi.advanceTimersByTimeAsync(60_000);
  const times = play(clock, 1000, 1000);
  await vi.advanceTimersByTimeAsync(5000);
  expect(times).toEqual([750, 1750]);
});

test("fractions of a millisecond are waited for, and do not add up", async () => {
  const times = play(new ReplayClock(), 10.25, 10.25, 10.25, 10.25);
  await vi.advanceTimersByTimeAsync(100);
  expect(times).toEqual([11, 21, 31, 41]);
});
