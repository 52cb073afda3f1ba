import { expect, test, vi } from "vitest";
import { splay } from "./splay.ts";

const sleep = vi.hoisted(() => vi.fn(async () => {}));
vi.mock("@muster/base", async (original) => ({ ...(await original()), sleep }));

test("spreads starts over the whole splay, and no further", async () => {
  const request = { invocation: { splay: { seconds: 30, nanos: 0 } }, signal: new AbortController().signal };
  for (const draw of [0, 0.5, 0.999]) {
    vi.spyOn(Math, "random").mockReturnValueOnce(draw);
    expect(await splay(request, async () => "ran")).toBe("ran");
  }
  expect(sleep.mock.calls.map(([ms]) => ms)).toEqual([0, 15_000, 29_970]);
});
