import { limits } from "@muster/protocol";
import { expect, test } from "vitest";
import { StreamLimits } from "./stream-limits.ts";

test("the streams of all callers are bounded together, and a closed one makes room for anyone", () => {
  const streams = new StreamLimits();
  const open = (uid: string) => {
    const closing = new AbortController();
    streams.admit({ kind: "token", uid, name: uid }, closing.signal);
    return closing;
  };
  const [first] = Array.from({ length: limits.webStreams }, (_, i) => open(`token-${i}`));
  expect(() => open("late")).toThrow("this publisher has 2000 streams open");
  first.abort();
  open("late");
  expect(() => open("later")).toThrow("this publisher has 2000 streams open");
});
