import { expect, test } from "vitest";
import { blocking, isOnLocalDisk } from "./blocking-calls.ts";

test("does not take another kind of file system for a local disk", async () => {
  expect(await isOnLocalDisk(Buffer.from("/proc"))).toBe(false);
});

test("lets the event loop run between calls, and goes on after one that fails", async () => {
  let hasRun = false;
  setTimeout(() => {
    hasRun = true;
  });
  await expect(blocking(() => JSON.parse(""))).rejects.toThrow(SyntaxError);
  // This loop would never end if it kept the event loop from its turn.
  while (!(await blocking(() => hasRun)));
});
