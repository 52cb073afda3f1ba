import { expect, test } from "vitest";
import { compareVersions, isVersion } from "./release.ts";

test("versions sort by their numbers, with a candidate before its release", () => {
  const sorted = ["0.2.0", "0.9.1", "0.10.0-rc.2", "0.10.0-rc.10", "0.10.0", "0.10.1", "1.0.0"];
  expect(sorted.toReversed().sort(compareVersions)).toEqual(sorted);
});

test.each(["", "1.2", "v1.2.3", "1.2.3/..", "1.2.3-a/b", "1.2.3\n", `1.2.3-${"a".repeat(64)}`])(
  "%j is no version",
  (text) => {
    expect(isVersion(text)).toBe(false);
  },
);
