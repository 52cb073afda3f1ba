import { randomBytes } from "node:crypto";
import { limits } from "@muster/protocol";
import { expect, test } from "vitest";
import { compress, decompress } from "./compression.ts";

const [text, noise] = [Buffer.alloc(4096, "words "), randomBytes(4096)];

async function deflatedFlags(chunks: Buffer[]): Promise<boolean[]> {
  const pieces = [];
  for await (const piece of compress(chunks)) pieces.push(piece);
  expect(await Promise.all(pieces.map(decompress))).toEqual(chunks);
  return pieces.map(({ deflated }) => deflated);
}

test("deflates only a piece that is large enough and shrinks", async () => {
  expect(await deflatedFlags([text, text.subarray(0, 100), noise])).toEqual([true, false, false]);
});

test("skips more pieces after each that does not shrink, and then tries again", async () => {
  expect(await deflatedFlags([noise, text, text])).toEqual([false, false, true]);
  expect((await deflatedFlags([noise, noise, noise, text, text, text])).slice(3)).toEqual([false, false, true]);
});

test("splits a large chunk as far as it deflates, and sends the rest whole", async () => {
  const chunk = Buffer.concat([Buffer.alloc(2 * limits.chunkBytes), randomBytes(2 * limits.chunkBytes)]);
  const pieces = [];
  for await (const piece of compress([chunk])) pieces.push(piece);
  expect(pieces.map(({ deflated }) => deflated)).toEqual([true, true, false]);
  expect(Buffer.concat(await Promise.all(pieces.map(decompress))).equals(chunk)).toBe(true);
});
