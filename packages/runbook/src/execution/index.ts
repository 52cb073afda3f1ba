export type { Controls } from "./advance-member.ts";
export { countMembers } from "./count-members.ts";
export { decide, hasEnded, type Inputs, nextWake, resume } from "./decide.ts";
export { describePlan } from "./describe-plan.ts";
export type { Decision } from "./draft.ts";
export { factsReadBy, isRead } from "./evaluate.ts";
export { foresee } from "./foresee.ts";
export { callOfJob, type OpenJob, openJobsOf, outputNeededOf } from "./open-jobs.ts";
export { actionAt, type Plan, type PlannedMember, type StageMembers } from "./plan.ts";
export {
  applyChanges,
  type Change,
  isLost,
  type OutputChange,
  type Position,
  type Progress,
  runAt,
  type StepOutput,
  type StepResult,
  type StepRun,
  unstarted,
} from "./progress.ts";
export type { Report } from "./run-action.ts";
export { fileOf, type StepCall } from "./step-call.ts";
