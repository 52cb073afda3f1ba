import {
  type ExecutionInit,
  enumOfWord,
  fromMs,
  isRunbookScope,
  type StepUpdateInit,
  toResultReason,
  toRunStatus,
} from "@muster/protocol";
import type { Change, Plan } from "@muster/runbook";
import type { TokenCaller } from "../peers.ts";
import { jobIdOfStep } from "./job-of-step.ts";
import { mayApprove } from "./lifecycle.ts";
import type { ExecutionRecord } from "./record.ts";

export function toExecutionMessage(record: ExecutionRecord, reader: TokenCaller): ExecutionInit {
  const { id, runbook, version, state, schedule, parameters, limit, check, counts, resumes, approval } = record;
  const isApprover = reader.role !== "viewer" && !isRunbookScope(reader.scope);
  return {
    id,
    runbook,
    version,
    state: enumOfWord("EXECUTION_STATE", state),
    startedBy: record.starter.name,
    schedule,
    parameters,
    secrets: [...record.secrets],
    limit,
    check,
    createdAt: fromMs(record.createdAt),
    finishedAt: fromMs(record.finishedAt),
    counts: record.resumeDue ? { ...counts, waiting: counts.total - counts.succeeded, failed: 0, skipped: 0 } : counts,
    approval: approval && {
      required: record.approvals,
      requestedBy: approval.requestedBy,
      expiresAt: fromMs(approval.expiresAt),
      approvedBy: approval.approvers.map(({ name }) => name),
      rejectedBy: approval.rejectedBy,
      reason: approval.reason,
      callerMayApprove: isApprover && mayApprove(record, reader),
    },
    cancelling: record.cancel !== undefined && state === "running",
    resumes,
  };
}

export function toStepUpdates(changes: readonly Change[], record: ExecutionRecord, plan: Plan): StepUpdateInit[] {
  return changes.flatMap((change) => {
    if (!("run" in change)) return [];
    const { status, reason, attempt, until, request, reboot, exitCode, changed, error, resolvedBy } = change.run;
    return {
      step: plan.runbook.steps[change.step]?.id,
      undo: change.undo,
      members: change.members.map((member) => plan.members[member]?.id ?? ""),
      status: toRunStatus(status),
      reason: toResultReason(reason),
      attempt,
      retrying: status !== "running" && until !== undefined,
      jobId: request && !reboot && reason !== "job_refused" ? jobIdOfStep(record, request) : undefined,
      exitCode,
      changed,
      error,
      resolvedBy,
    };
  });
}
