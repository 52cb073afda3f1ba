import type { Execution, StepState } from "@muster/client";
import { formatDuration } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { timeText } from "./terminal.ts";

export function memberCountsOf({ counts }: Execution): string {
  return (["succeeded", "failed", "lost", "skipped", "running", "waiting", "changed"] as const)
    .filter((word) => counts[word] > 0)
    .map((word) => `${counts[word]} ${word}`)
    .join(", ");
}

export function stateTextOf({ state, cancelling }: Execution): string {
  return cancelling ? "cancelling" : state.replace("_", " ");
}

export function executionSummaryOf(execution: Execution): string {
  const { id, runbook, createdAt, finishedAt, resumes } = execution;
  const took = finishedAt && !resumes ? ` in ${formatDuration(Date.parse(finishedAt) - Date.parse(createdAt))}` : "";
  return `${runbook} ${stateTextOf(execution)}: ${memberCountsOf(execution)}${took} (execution ${id})`;
}

export function approvalTextOf({ approval, state }: Execution): string | undefined {
  if (approval === undefined) return undefined;
  const { required, requestedBy, approvedBy, rejectedBy, reason, expiresAt } = approval;
  const parts = [
    `${approvedBy.length} of ${required}, asked for by ${requestedBy}`,
    approvedBy.length > 0 && `approved by ${approvedBy.join(", ")}`,
    rejectedBy && `rejected by ${rejectedBy}${reason ? `: ${reason}` : ""}`,
    state === "awaiting_approval" && `expires at ${timeText(expiresAt)}`,
  ];
  return plainLine(parts.filter(Boolean).join("; "));
}

/** What the execution waits for a person to do, if anything. */
export function adviceFor(execution: Execution): string | undefined {
  const { id, state, counts, approval } = execution;
  if (state === "awaiting_approval") {
    return `waiting for approval (${approvalTextOf(execution)}); somebody else can give it with: muster execution approve ${id}`;
  }
  if (state === "paused") return `the execution is paused; to go on: muster execution resume ${id}`;
  if (approval?.rejectedBy) return `approval: ${approvalTextOf(execution)}`;
  if (state === "failed") return `to go on from the failure: muster execution resume ${id}`;
  if (counts.lost === 0) return undefined;
  return `a step is lost, and its member waits for the truth; if you know it: muster execution resolve ${id} MEMBER succeeded|failed`;
}

export const stepLabelOf = ({ step, undo }: Pick<StepState, "step" | "undo">): string => (undo ? `undo ${step}` : step);
