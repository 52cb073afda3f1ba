import { isFinalState } from "@muster/protocol";
import { type ExecutionEvent, type Notice, noticeOf } from "../notifications/events.ts";
import type { ExecutionRecord } from "./record.ts";

/** The messages that tell of a change of an execution. `before` is absent for a new one. */
export function noticesOf(before: ExecutionRecord | undefined, after: ExecutionRecord): Notice[] {
  const { id, runbook, version, state, check, schedule, counts, starter, approval, resumes } = after;
  const event = (type: ExecutionEvent["type"]): ExecutionEvent => ({
    type,
    execution: id,
    runbook,
    version,
    state,
    check,
    schedule,
    startedBy: type === "execution.approval" && approval ? approval.requestedBy : starter.name,
    counts,
  });
  if (counts.lost > 0 && before?.counts.lost === 0) return [noticeOf(["failed"], event("execution.lost"))];
  if (state === before?.state) return [];
  if (state === "awaiting_approval") return [noticeOf(["approval"], event("execution.approval"))];
  // A schedule tells how its own executions ended. A resumption that was not approved has changed nothing.
  if (!isFinalState(state) || (schedule && resumes === 0) || (before?.resumeDue && resumes < before.resumes)) return [];
  const subject = check ? `${runbook} check` : runbook;
  if (state === "succeeded") {
    return [{ ...noticeOf(["recovered"], event("execution.recovered")), recovers: schedule ? undefined : subject }];
  }
  return [{ ...noticeOf(["failed"], event("execution.failed")), fails: schedule ? undefined : subject }];
}
