import { expect, test } from "vitest";
import { joinLua } from "./lua-file.ts";

test("puts each file after what it includes, and a file that two include only once", () => {
  const shared = { source: "shared", includes: [] };
  const [left, right] = ["left", "right"].map((source) => ({ source, includes: [shared] }));
  expect(joinLua({ source: "script", includes: [left, right] })).toBe("shared\nleft\nright\nscript");
});
