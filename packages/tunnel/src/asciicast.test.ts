import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readAsciicast } from "./asciicast.ts";

test("gives the size, then each event with its delay, and shortens a long pause", async () => {
  const pieces = ['{"version":2,"width":100,"height":30}\n[0.5,"o","a"]\n', '[3600.5,"r","90x20"]\n[3601,"m","gap"]\n'];
  expect(await Readable.from(readAsciicast(Readable.from(pieces), 2000)).toArray()).toEqual([
    { delayMs: 0, size: { columns: 100, rows: 30 } },
    { delayMs: 500, output: "a" },
    { delayMs: 2000, size: { columns: 90, rows: 20 } },
    { delayMs: 500, marker: "gap" },
  ]);
});
