// The life of one action on one member: its condition, its attempts and their results.
import { ExpressionError } from "../expressions/expression-error.ts";
import type { Action } from "../runbook.ts";
import type { Draft } from "./draft.ts";
import { evaluatorFor, explainFailure, isTrue, readsUnchecked } from "./evaluate.ts";
import { type ActionKey, actionAt, type PlannedMember } from "./plan.ts";
import { mayHaveRun, type StepOutput, type StepResult, type StepRun } from "./progress.ts";
import { afterRebootJob } from "./reboot.ts";
import { callOf } from "./step-call.ts";

/** The result of a job on one of the execution's members. */
export interface Report {
  readonly request: string;
  readonly member: number;
  readonly result: StepResult;
  readonly output?: StepOutput | undefined;
}

/** A report that is stale, or that has been seen before, changes nothing. */
export function takeReport(draft: Draft, { request, member, result, output }: Report): void {
  const key = draft.member(member).open;
  const run = key && draft.run(member, key);
  if (!key || run?.request !== request || run.status === result.status) return;
  const { work, retry } = actionAt(draft.plan, key);
  const { attempt, retries = 0, ranBefore, reboot } = run;

  if (reboot && work.kind === "reboot") {
    const next = afterRebootJob(reboot, result, output, { withinMs: work.withinMs, now: draft.now });
    // If the job's own failure ends the step, that job's output says why.
    const ended = next.result && { ...next.result, attempt, request: next.result === result ? request : undefined };
    draft.setRun(member, key, ended ?? { ...next, status: "running", attempt });
  } else if (draft.plan.check && result.reason === "check_unsupported") {
    draft.setRun(member, key, { status: "skipped", reason: "check_unsupported", attempt });
  } else {
    const until = retry && retries < retry.times && isWorthRetrying(result) ? draft.now + retry.everyMs : undefined;
    const requestedAt = result.status === "lost" ? run.requestedAt : undefined;
    draft.setRun(member, key, { ...result, attempt, retries: run.retries, ranBefore, request, requestedAt, until });
    if (output && !key.undo && result.status === "succeeded") draft.setOutput(member, key.step, output);
  }
}

/** A lost run may still be going, and a cancelled one was stopped by a person. */
function isWorthRetrying({ status, reason }: StepResult): boolean {
  return ["failed", "timed_out", "unreachable"].includes(status) && reason !== "job_refused" && reason !== "resolved";
}

/** Begins the action's next attempt, unless it is to be skipped. */
export function startAttempt(draft: Draft, member: number, key: ActionKey): void {
  const { plan, now } = draft;
  const action = actionAt(plan, key);
  const last = draft.run(member, key);
  const attempts = last?.attempt ?? 0;
  const retried = last?.until === undefined ? undefined : last;
  const ranBefore = (key.undo && retried && mayHaveRun(retried)) || undefined;
  const skip = (reason: StepRun["reason"]): void =>
    draft.setRun(member, key, { status: "skipped", reason, attempt: attempts });
  try {
    const evaluate = evaluatorFor(plan, plan.members[member] as PlannedMember, draft.member(member));
    const { work, when } = action;
    const retries = retried && (retried.retries ?? 0) + 1;
    const run: StepRun = { status: "running", attempt: attempts + 1, retries, ranBefore };
    if (plan.check && readsUnchecked(plan.runbook, action, draft.member(member))) skip("check_unsupported");
    else if (when && !isTrue(when, evaluate)) skip("condition_false");
    else if (plan.check && !mayBeChecked(action)) skip("check_unsupported");
    else if (work.kind === "wait") draft.setRun(member, key, { ...run, until: now + work.ms });
    else requestJob(draft, member, key, work.kind === "reboot" ? { ...run, reboot: { phase: "read" } } : run);
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    const result = { status: "failed", reason: "expression_failed", error: explainFailure(plan, error) } as const;
    draft.setRun(member, key, { ...result, attempt: attempts });
  }
}

/** Whether a module can is for its agent to say. */
export function mayBeChecked({ work }: Action): boolean {
  return work.kind === "push" || (work.kind === "call" && !work.function.startsWith("cmd."));
}

/** Goes on with an attempt whose `until` has come. */
export function continueAttempt(draft: Draft, member: number, key: ActionKey, { attempt, reboot }: StepRun): void {
  if (reboot) requestJob(draft, member, key, { status: "running", attempt, reboot });
  else draft.setRun(member, key, { status: "succeeded", attempt });
}

function requestJob(draft: Draft, member: number, key: ActionKey, run: StepRun): void {
  const { plan } = draft;
  const action = actionAt(plan, key);
  const evaluate = evaluatorFor(plan, plan.members[member] as PlannedMember, draft.member(member));
  const call = callOf(plan, action, evaluate, run.reboot);
  // A job has one run for each member, so a member that runs a step for others needs a job for each of them.
  draft.requestJob(member, key, run, JSON.stringify(action.on === undefined ? call : member));
}
