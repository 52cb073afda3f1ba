import { expect, test } from "vitest";
import { EscapeKey } from "./escape-key.ts";

test.each([
  ["~.", "", true],
  ["ls\r~.rest", "ls\r", true],
  ["a~.", "a~.", false],
  ["~~.", "~.", false],
  ["~/bin\r", "~/bin\r", false],
  ["~\r~.", "~\r", true],
])("%j sends %j, whether it is pasted or typed", (typed, sent, leaves) => {
  for (const pieces of [[typed], [...typed]]) {
    const escapeKey = new EscapeKey();
    const scans = pieces.map((piece) => escapeKey.scan(Buffer.from(piece)));
    const last = scans.findIndex((scan) => scan.leaves);
    const used = last < 0 ? scans : scans.slice(0, last + 1);
    expect([used.map(({ data }) => data).join(""), last >= 0]).toEqual([sent, leaves]);
  }
});
