import { expect, test } from "vitest";
import { perform } from "./perform.ts";

test("fails a job that needs a feature it does not know, rather than ignore it", async () => {
  const order = { invocation: { function: "test.ping" }, requires: ["teleport"] };
  await expect(perform({}, order, {}, {})).rejects.toThrow("too old for the job, which needs teleport");
});
