import { isUtf8 } from "node:buffer";
import { isDeeperThan } from "@muster/base";
import { codecOf, fromMs, type JobEventInit, limits, type RunResultInit, toRunStatus, toValue } from "@muster/protocol";
import type { EventPage } from "./job-store.ts";
import type { Reason } from "./stored.ts";

const sentences: Readonly<Record<Reason, string>> = {
  away: "the member is not connected",
  backlog: `the member already has ${limits.openRunsPerMember} jobs waiting, which is the limit`,
  cancelled: "the job was cancelled before this run started",
  failures: "the rollout stopped before this run, after too many failures",
  forgotten: "the agent came back without its record of this run, which may have run",
  no_gateway: "none of the context's gateways is connected",
  rebooted: "interrupted: the machine restarted during the run",
  removed: "the member was removed",
  silent: "the agent went silent after the run was sent, so it may have run",
  undelivered: "the member was away, and has confirmed that the run never started",
};

/** A Value can be five times its JSON, and most clients accept 4 MiB. */
const largestValueBytes = 256 * 1024;

const outcomes = codecOf("Outcome");

export function toEventMessage({ cursor, event, payload }: EventPage["events"][number]): JobEventInit {
  const { agent } = event;
  switch (event.type) {
    case "started":
      return { agent, cursor, started: { startedAt: fromMs(event.startedAt) } };
    case "stdout":
    case "stderr": {
      const data = payload && isUtf8(payload) ? { [event.type]: String(payload) } : { [`${event.type}Bytes`]: payload };
      return { agent, cursor, output: { ...data, offset: event.offset } };
    }
    case "result": {
      const outcome = payload && outcomes.decode(payload);
      const result: RunResultInit = {
        status: toRunStatus(event.status),
        exitCode: event.exitCode,
        error: event.reason ? sentences[event.reason] : outcome?.error,
        startedAt: fromMs(event.startedAt),
        duration: fromMs(event.durationMs),
        truncated: event.truncated,
        ...(outcome?.valueJson ? returned(outcome.valueJson) : {}),
      };
      return { agent, cursor, result };
    }
  }
}

function returned(valueJson: string): Pick<RunResultInit, "value" | "valueJson"> {
  if (Buffer.byteLength(valueJson) > largestValueBytes) return { valueJson };
  const value = JSON.parse(valueJson);
  return isDeeperThan(value, limits.jsonDepth) ? { valueJson } : { value: toValue(value) };
}
