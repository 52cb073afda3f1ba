import { expect, test } from "vitest";
import { runFleetReturns } from "../../bench/fleet-returns/run.ts";

test("takes back a fleet that returns at once, and runs a job on all of it", { timeout: 240_000 }, async () => {
  const { figures, violations } = await runFleetReturns(100);

  expect(violations).toEqual([]);
  expect(figures.results).toEqual({ succeeded: 100 });
  expect(figures.clientCalls).toBeGreaterThan(0);
});
