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
  toTaskOutcome,
  toValue,
} from "@muster/protocol";
import type { ReadEvent } from "./event-reader.ts";
import type { MeshReason, StoredResult } from "./stored.ts";

const meshExplanations: Readonly<Record<MeshReason, { readonly reason: Reason; readonly error: string }>> = {
  away: { reason: "member_away", error: "the member is not connected" },
  backlog: {
    reason: "too_many_runs",
    error: `the member already has ${limits.openRunsPerMember} jobs waiting, which is the limit`,
  },
  canary: { reason: "rollout_stopped", error: "the rollout stopped before this run, as a canary did not succeed" },
  controller_silent: { reason: "controller_silent", error: "the machine that runs the playbook stopped reporting" },
  host_unreachable: { reason: "member_away", error: "Ansible could not reach the member" },
  play_ended: { reason: "play_ended", error: "the play ended before any task had run here" },
  play_interrupted: { reason: "interrupted", error: "interrupted: Ansible was stopped during the play" },
  task_failed: { reason: "task_failed", error: "a task failed" },
  tasks_missing: { reason: "record_lost", error: "some of the play's tasks were never reported, and may have failed" },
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

export function toEventMessage({ cursor, event, payload }: ReadEvent): JobEventInit {
  const { agent } = event;
  switch (event.type) {
    case "started":
      return { agent, cursor, started: { startedAt: fromMs(event.startedAt) } };
    case "stdout":
    case "stderr": {
      const data = payload && isUtf8(payload) ? { [event.type]: String(payload) } : { [`${event.type}Bytes`]: payload };
      return { agent, cursor, output: { ...data, offset: event.offset, truncated: event.truncated } };
    }
    case "task": {
      const { name, action, outcome } = event;
      return { agent, cursor, task: { name, action, outcome: toTaskOutcome(outcome), message: payload?.toString() } };
    }
    case "result": {
      const outcome = payload && outcomes.decode(payload);
      const result = {
        ...toResultMessage(event, outcome?.error),
        ...(outcome?.valueJson && returned(outcome.valueJson)),
      };
      return { agent, cursor, result };
    }
  }
}

/** All of a result but its value. */
export function toResultMessage(result: StoredResult, agentsError: string | undefined): RunResultInit {
  const { reason, error } = result.reason
    ? meshExplanations[result.reason]
    : { reason: result.agentReason ?? inferReason(result.status, result.exitCode), error: agentsError };
  return {
    status: toRunStatus(result.status),
    exitCode: result.exitCode,
    reason: toResultReason(reason),
    error,
    startedAt: fromMs(result.startedAt),
    duration: fromMs(result.durationMs),
    truncated: result.truncated,
  };
}

function returned(valueJson: string): Pick<RunResultInit, "value" | "valueJson"> {
  if (Buffer.byteLength(valueJson) > largestValueBytes) return { valueJson };
  const value = JSON.parse(valueJson);
  return isDeeperThan(value, limits.jsonDepth) ? { valueJson } : { value: toValue(value) };
}
