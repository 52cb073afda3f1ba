import { deflateRawSync, inflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { DeflatedPieces } from "./deflated-pieces.ts";

test("gives back what an uploader deflated, and deflates any other piece once", async () => {
  const pieces = new DeflatedPieces();
  const [uploaded, other] = [Buffer.alloc(5000, "uploaded"), Buffer.alloc(5000, "other")];
  const theirs = deflateRawSync(uploaded, { level: 9 });
  pieces.note({ data: theirs, deflated: true }, uploaded);

  expect(await pieces.deflate(uploaded)).toEqual(theirs);
  expect(inflateRawSync(await pieces.deflate(other))).toEqual(other);
  expect(await pieces.deflate(other)).toBe(await pieces.deflate(other));
});
