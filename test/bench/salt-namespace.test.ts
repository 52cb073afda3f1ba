import { expect, test } from "vitest";
import { checkOnlyLoopback } from "../../bench/peers/salt/namespace.ts";

test("lets Salt start where there is only loopback", () => {
  expect(() => checkOnlyLoopback({ lo: [] })).not.toThrow();
});

test("refuses Salt where there is any other interface", () => {
  expect(() => checkOnlyLoopback({ lo: [], eth0: [] })).toThrow("this has eth0");
});
