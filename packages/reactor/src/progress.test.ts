import { expect, onTestFinished, test } from "vitest";
import { Progress } from "./progress.ts";

async function setUp() {
  const requests: string[][] = [];
  const reactors = { read: async () => new Map(), save: async ({ entries }) => requests.push(Object.keys(entries)) };
  const progress = await Progress.read({ reactors }, "name", "holder");
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  progress.keepSaving(stop.signal).catch(() => {});
  await progress.save({});
  requests.length = 0;
  return { progress, requests };
}

test("sends updates that pile up in one request", async () => {
  const { progress, requests } = await setUp();
  await Promise.all(["a", "b", "c"].map((key) => progress.save({ entries: { [key]: 1 } })));
  expect(requests).toEqual([["a", "b", "c"]]);
});

test("starts another request once one is full, and never splits an update", async () => {
  const { progress, requests } = await setUp();
  const updates = [{ a: "x".repeat(512 * 1024), b: 1 }, { c: 1 }];
  await Promise.all(updates.map((entries) => progress.save({ entries })));
  expect(requests).toEqual([["a", "b"], ["c"]]);
});
