import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { mapConcurrently } from "./map-concurrently.ts";

const items = Array.from({ length: 200 }, (_, i) => i);

test("works on 64 items at once, and keeps their order", async () => {
  let [running, peak] = [0, 0];
  const results = await mapConcurrently(items, async (item) => {
    peak = Math.max(peak, ++running);
    for (let turns = item % 3; turns >= 0; turns--) await setImmediate();
    running--;
    return item;
  });
  expect([results, peak]).toEqual([items, 64]);
});

test("after a failure, finishes the items under way and starts no more", async () => {
  let finished = 0;
  const mapping = mapConcurrently(items, async (item) => {
    if (item === 0) throw new Error("the first failed");
    await setImmediate();
    finished++;
  });
  await expect(mapping).rejects.toThrow("the first failed");
  expect(finished).toBe(63);
});
