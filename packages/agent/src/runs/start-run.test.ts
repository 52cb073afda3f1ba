import { expect, test } from "vitest";
import { startRun } from "./start-run.ts";

test("fails a job that needs a feature it does not know, rather than ignore it", async () => {
  const order = { invocation: { function: "test.ping" }, requires: ["teleport"] };
  await expect(startRun({}, order, {}, {})).rejects.toThrow("too old for the job, which needs teleport");
});
