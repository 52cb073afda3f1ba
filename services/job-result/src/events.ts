import { isUtf8 } from "node:buffer";
import { isDeeperThan } from "@muster/base";
import {
  codecOf,
  fromMs,
  inferReason,
  type JobEventInit,
  limits,
  type Reason,
  type RunResultInit,
  toResultReason,
  toRunStatus,
  toValue,
} from "@muster/protocol";
import type { EventPage } from "./job-store.ts";
import type { MeshReason } from "./stored.ts";

const meshExplanations: Readonly<Record<MeshReason, { readonly reason: Reason; readonly error: string }>> = {
  away: { reason: "member_away", error: "the member is not connected" },
  backlog: {
    reason: "too_many_runs",
    error: `the member already has ${limits.openRunsPerMember} jobs waiting, which is the limit`,
  },
  cancelled: { reason: "cancelled", error: "the job was cancelled before this run started" },
  failures: { reason: "rollout_stopped", error: "the rollout stopped before this run, after too many failures" },
  forgotten: { reason: "record_lost", error: "the agent came back without its record of this run, which may have run" },
  no_gateway: { reason: "no_gateway", error: "none of the context's gateways is connected" },
  rebooted: { reason: "interrupted", error: "interrupted: the machine restarted during the run" },
  removed: { reason: "member_removed", error: "the member was removed" },
  silent: { reason: "member_silent", error: "the agent went silent after the run was sent, so it may have run" },
  undelivered: { reason: "member_away", error: "the member was away, and has confirmed that the run never started" },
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
      return { agent, cursor, output: { ...data, offset: event.offset, truncated: event.truncated } };
    }
    case "result": {
      const outcome = payload && outcomes.decode(payload);
      const { reason, error } = event.reason
        ? meshExplanations[event.reason]
        : { reason: event.agentReason ?? inferReason(event.status, event.exitCode), error: outcome?.error };
      const result: RunResultInit = {
        status: toRunStatus(event.status),
        exitCode: event.exitCode,
        reason: toResultReason(reason),
        error,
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
