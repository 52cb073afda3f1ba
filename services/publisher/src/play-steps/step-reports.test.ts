import { codecOf, limits } from "@muster/protocol";
import { expect, test } from "vitest";
import { StepReports } from "./step-reports.ts";

const codec = codecOf("Report");

test.each([
  ["is not JSON", "{"],
  ["is too large", JSON.stringify("x".repeat(limits.valueBytes))],
  ["is too deep", `${"[".repeat(100_000)}${"]".repeat(100_000)}`],
])("a member's value that %s does not reach the caller", async (_, valueJson) => {
  const reports = new StepReports({}, () => {});
  reports.take(codec.decode(codec.encode({ outcome: { status: "RUN_STATUS_SUCCEEDED", valueJson } })));
  const { value: events } = await reports.events(new AbortController().signal).next();
  expect(events[0].result.reason).toBe("RESULT_REASON_INVALID_REPORT");
});
