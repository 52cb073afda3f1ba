import { outputFields } from "../format/check-references.ts";
import type { Step } from "../runbook.ts";
import { evaluatorFor, isRead } from "./evaluate.ts";
import { type ActionKey, actionAt, type Plan, type PlannedMember } from "./plan.ts";
import { isActive, type MemberProgress, type Progress, runAt, type StepOutput, type StepRun } from "./progress.ts";
import { callOf, type StepCall } from "./step-call.ts";

/** A job that an execution has decided on, and whose true results it does not all have. */
export interface OpenJob extends ActionKey {
  readonly request: string;
  /** Those that wait for it. */
  readonly members: number[];
  /** That of its first member. */
  readonly run: StepRun;
}

/** By request id. */
export function openJobsOf({ members }: Progress): Map<string, OpenJob> {
  const jobs = new Map<string, OpenJob>();
  members.forEach((member, i) => {
    const run = member.open && isActive(member) ? runAt(member, member.open) : undefined;
    if (!member.open || run?.request === undefined) return;
    const job = jobs.get(run.request) ?? { ...member.open, request: run.request, members: [], run };
    job.members.push(i);
    jobs.set(run.request, job);
  });
  return jobs;
}

/** The call is not stored. It follows from the plan and from earlier steps, and so comes out the same each time. */
export function callOfJob(plan: Plan, progress: Progress, job: OpenJob): StepCall {
  const [first = 0] = job.members;
  const evaluate = evaluatorFor(plan, plan.members[first] as PlannedMember, progress.members[first] as MemberProgress);
  return callOf(plan, actionAt(plan, job), evaluate, job.run.reboot);
}

/** The parts of the job's output that a report must have. */
export function outputNeededOf({ runbook }: Plan, { step, undo, run }: OpenJob): (keyof StepOutput)[] {
  if (run.reboot) return ["stdout"];
  const { id } = runbook.steps[step] as Step;
  return undo ? [] : outputFields.filter((field) => isRead(runbook, "steps", id, field));
}
