import { expect, test } from "vitest";
import { freePort } from "./network.ts";

test("no port is given twice, though nothing listens on it yet", async () => {
  const ports = new Set<number>();
  for (let i = 0; i < 600; i++) ports.add(await freePort());
  expect(ports.size).toBe(600);
});
