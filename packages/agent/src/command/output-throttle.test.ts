import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { throttleOutput } from "./output-throttle.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("makes one call for a burst of output", () => {
  const onOutput = vi.fn();
  const { notify } = throttleOutput(onOutput);
  for (let i = 0; i < 10; i++) notify();
  expect(onOutput).not.toHaveBeenCalled();
  vi.runAllTimers();
  expect(onOutput).toHaveBeenCalledOnce();
});

test("a flush makes a scheduled call at once, and no other", () => {
  const onOutput = vi.fn();
  const { notify, flush } = throttleOutput(onOutput);
  flush();
  notify();
  flush();
  expect(onOutput).toHaveBeenCalledOnce();
  vi.runAllTimers();
  expect(onOutput).toHaveBeenCalledOnce();
});
