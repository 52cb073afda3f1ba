import { MusterError } from "@muster/protocol";
import { expect, test } from "vitest";
import { SharedFetch } from "./shared-fetch.ts";

/** Pieces of one byte each, which count from 0. */
function sharing(count: number, freeBytes: number, failure?: Error) {
  const source = { reads: 0, isOpen: true };
  const budget = { freeBytes };
  async function* pieces() {
    try {
      while (source.reads < count) yield { data: Buffer.of(source.reads++), deflated: false };
      if (failure) throw failure;
    } finally {
      source.isOpen = false;
    }
  }
  return { shared: new SharedFetch(pieces(), budget), source, budget };
}

async function take(reader: AsyncGenerator<{ data: Buffer }>, count = Number.POSITIVE_INFINITY): Promise<number[]> {
  const bytes: number[] = [];
  while (bytes.length < count) {
    const { done, value } = await reader.next();
    if (done) break;
    bytes.push(...value.data);
  }
  return bytes;
}

test("reads its source once, for a reader that joins late too, and then gives its memory back", async () => {
  const { shared, source, budget } = sharing(5, 3);
  const [early, late] = [shared.read(), shared.read()];
  expect([await take(early, 2), shared.isJoinable]).toEqual([[0, 1], true]);
  expect(await take(late, 2)).toEqual([0, 1]);
  expect(await Promise.all([take(early), take(late)])).toEqual([
    [2, 3, 4],
    [2, 3, 4],
  ]);
  expect([source.reads, budget.freeBytes, shared.isJoinable]).toEqual([5, 3, false]);
});

test("does not wait for a slow reader, or keep more than its budget for it", async () => {
  const { shared, budget } = sharing(10, 3);
  const [fast, slow] = [shared.read(), shared.read()];
  await take(slow, 1);
  expect([(await take(fast, 9)).length, shared.isJoinable]).toEqual([9, false]);
  expect(budget.freeBytes).toBeGreaterThanOrEqual(0);
  await expect(slow.next()).rejects.toMatchObject({ code: "UNAVAILABLE" });
  expect(await take(fast)).toEqual([9]);
});

test("serves one reader even with no budget left", async () => {
  expect(await take(sharing(3, 0).shared.read())).toEqual([0, 1, 2]);
});

test("goes on when its first reader leaves, and stops when the last does", async () => {
  const { shared, source, budget } = sharing(10, 100);
  const readers = [shared.read(), shared.read()];
  for (const reader of readers) await take(reader, 1);
  await readers[0].return();
  expect([await take(readers[1], 2), source.isOpen]).toEqual([[1, 2], true]);
  await readers[1].return();
  expect([source.isOpen, budget.freeBytes]).toEqual([false, 100]);
});

test("takes no new reader once its source has failed, though a slow one is still there", async () => {
  const { shared } = sharing(2, 100, new MusterError("DATA_LOSS", "damaged"));
  const [fast, slow] = [shared.read(), shared.read()];
  await take(slow, 1);
  await expect(take(fast)).rejects.toMatchObject({ code: "DATA_LOSS" });
  expect(shared.isJoinable).toBe(false);
});

test("gives every reader the source's failure, after the pieces before it", async () => {
  const { shared } = sharing(2, 100, new MusterError("DATA_LOSS", "damaged"));
  const readers = [shared.read(), shared.read()];
  for (const reader of readers) expect(await take(reader, 2)).toEqual([0, 1]);
  for (const reader of readers) await expect(reader.next()).rejects.toMatchObject({ code: "DATA_LOSS" });
});
