import { excerpt } from "@muster/base";
import { automationLabels, hasCode, jobIdOf, limits, type MusterError } from "@muster/protocol";
import { unaryTimeoutMs } from "@muster/transport";
import type { Dependencies } from "../dependencies.ts";
import { executionIdOf, startExecution } from "../executions/start.ts";
import { actingFor } from "../peers.ts";
import { isRefusal, jobExists, publishOnce } from "../publish-once.ts";
import type { RunningSlot, ScheduleRecord, StartingSlot } from "./record.ts";
import type { StartOutcome } from "./schedule-draft.ts";
import type { ScheduleAction } from "./schedule-store.ts";

/** By this long after the last attempt began, it has either stored its job or been given up. */
const settleMs = unaryTimeoutMs + 5000;

/**
 * Makes one attempt to start a slot. It throws, or returns nothing, if it is too soon to say what became of the slot.
 * `isFresh` says that this driver has just stored the intent, so that nobody can have acted on it.
 */
export async function startSlot(
  deps: Dependencies,
  { uid, name, meshOwned }: ScheduleRecord,
  { job, runbook }: ScheduleAction,
  { at, by, deadline, trigger }: StartingSlot,
  { isFresh, signal }: { readonly isFresh: boolean; readonly signal: AbortSignal },
): Promise<StartOutcome | undefined> {
  const { peers, executions, clock } = deps;
  const requestId = `schedule ${uid} ${at}`;
  const [jobId, executionId] = [jobIdOf(by.uid, requestId), executionIdOf(by.uid, requestId)];
  const origin = { caller: by, address: "", signal };
  const options = actingFor(origin);
  const started = (ids: { job: string } | { execution: string }): StartOutcome => ({
    outcome: "started",
    ...ids,
    startedAt: clock.wall,
  });
  const refused = ({ message }: MusterError): StartOutcome => ({
    outcome: "skipped",
    reason: "refused",
    error: excerpt(message, limits.stepErrorLength),
  });

  // The action may have been edited since an earlier attempt, so both kinds are looked for.
  if (!isFresh && (await executions.read(executionId))) return started({ execution: executionId });
  if (!isFresh && (await jobExists(peers, jobId, options))) return started({ job: jobId });
  if (clock.wall > deadline) return clock.wall > deadline + settleMs ? { outcome: "missed" } : undefined;
  if (!meshOwned && !(await peers.owners.CheckOwner({}, options)).valid) {
    return { outcome: "skipped", reason: "orphaned" };
  }

  if (runbook) {
    try {
      await startExecution(deps, runbook, { requestId, schedule: name, trigger }, origin);
    } catch (error) {
      if (isRefusal(error)) return refused(error);
      if (!hasCode(error, "ALREADY_EXISTS")) throw error;
    }
    return started({ execution: executionId });
  }
  const spec = { ...job, labels: { ...job?.labels, [automationLabels.schedule]: name } };
  const refusal = await publishOnce(peers, by.uid, { spec, requestId, origin: { schedule: name } }, options);
  return refusal ? refused(refusal) : started({ job: jobId });
}

/** How what the slot started has ended. Undefined while it has not. */
export async function resultOf(
  { peers, executions }: Dependencies,
  { failOnChange }: ScheduleRecord,
  { job: jobId, execution, by }: RunningSlot,
  signal: AbortSignal,
): Promise<string | undefined> {
  const success = (changed: number): string => (failOnChange && changed > 0 ? "changed" : "succeeded");
  if (execution) {
    const { record } = (await executions.read(execution)) ?? {};
    if (record === undefined) return "unknown";
    if (record.finishedAt === undefined) return undefined;
    return record.state === "succeeded" ? success(record.counts.changed) : record.state;
  }
  try {
    const { job } = await peers.jobs.GetJob({ jobId }, actingFor({ caller: by, signal }));
    if (!job?.finishedAt) return undefined;
    if (job.state === "JOB_STATE_SUCCEEDED") return success(job.changed);
    return job.stopReason === "STOP_REASON_CANCELLED" ? "cancelled" : "failed";
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return "unknown";
    throw error;
  }
}
