import { limits } from "@muster/protocol";
import { advanceMember, type Controls, type MayDelegate, skipRest } from "./advance-member.ts";
import { type Decision, Draft } from "./draft.ts";
import { actionAt, type Plan } from "./plan.ts";
import { hasPassed, isActive, mayHaveRun, type Progress, startOfStage } from "./progress.ts";
import { StageRollout } from "./rollout.ts";
import { type Report, takeReport } from "./run-action.ts";

export interface Inputs extends Controls {
  /** On the service's steady clock. */
  readonly now: number;
  readonly reports: readonly Report[];
}

/** Each round looks at every member, and one decision must not hold up the service. */
const maxRounds = 100;

/**
 * Decides what an execution does next. It is pure: the same arguments give the same decision. The caller stores the
 * changes, and only then publishes the jobs that they name. It decides again until nothing changes.
 */
export function decide(plan: Plan, progress: Progress, { now, reports, ...controls }: Inputs): Decision {
  const draft = new Draft(plan, progress, now);
  for (const report of reports) takeReport(draft, report);
  const mayDelegate = delegationLimit(draft);
  while (draft.position.stage < plan.stages.length && runStage(draft, controls, mayDelegate));
  return draft.finish();
}

/** Returns whether the stage has ended. */
function runStage(draft: Draft, controls: Controls, mayDelegate: MayDelegate): boolean {
  const rollout = new StageRollout(draft);
  const mustStop = (): boolean => controls.cancel !== undefined || rollout.hasFailed;
  // A member whose steps are all skipped ends at once, and so makes room for another.
  for (let moving = rollout.active, round = 0; round === 0 || (moving.length > 0 && round < maxRounds); round++) {
    for (const member of moving) {
      advanceMember(draft, member, controls, mayDelegate);
      if (!isActive(draft.member(member))) rollout.rest();
    }
    const undoes = controls.cancel === "undo" && !draft.plan.check;
    moving = undoes ? rollout.admitToUndo() : controls.paused || mustStop() ? [] : rollout.admit();
    for (const member of moving) {
      if (undoes) skipRest(draft, member, "cancelled");
      draft.setPhase(member, undoes ? "undoing" : "stepping");
    }
  }
  if (rollout.active.length > 0 || (rollout.queued.length > 0 && !mustStop())) return false;
  if (!mustStop()) {
    draft.position = startOfStage(draft.position.stage + 1);
    return true;
  }
  draft.members.forEach(({ phase }, member) => {
    if (phase !== "waiting") return;
    skipRest(draft, member, controls.cancel ? "cancelled" : "rollout_stopped");
    draft.setPhase(member, "skipped");
  });
  draft.position = startOfStage(draft.plan.stages.length);
  return true;
}

function delegationLimit(draft: Draft): MayDelegate {
  const isDelegated = ({ open }: Progress["members"][number]): boolean =>
    open !== undefined && actionAt(draft.plan, open).on !== undefined;
  let count = draft.members.filter(isDelegated).length;
  return () => count++ < limits.delegatedSteps;
}

export function hasEnded({ stages }: Plan, { position }: Progress): boolean {
  return position.stage >= stages.length;
}

/** When `decide` must be called again even if no report comes. Undefined if only a report or a person can move it. */
export function nextWake({ members, position }: Progress, now: number): number | undefined {
  const runs = members
    .filter(isActive)
    .flatMap(({ steps, undos }) => [...Object.values(steps), ...Object.values(undos)]);
  const times = [...position.resting, ...runs.flatMap(({ until }) => until ?? [])].filter((time) => time > now);
  return times.length === 0 ? undefined : times.reduce((a, b) => Math.min(a, b));
}

/** Takes up an execution that has failed. Each member starts at its first step that did not succeed or was undone. */
export function resume(plan: Plan, progress: Progress): Decision {
  const draft = new Draft(plan, progress, 0);
  draft.members.forEach(({ phase, steps, undos }, member) => {
    if (phase === "succeeded") return;
    const own = draft.stepsOf(member);
    // An undo that failed may have done a part of its work.
    const wasUndone = (step: number): boolean => undos[step] !== undefined && mayHaveRun(undos[step]);
    const first = own.findIndex((step) => !hasPassed(steps[step]) || wasUndone(step));
    for (const [i, step] of own.entries()) {
      for (const undo of i < first ? [true] : [false, true]) {
        const run = draft.run(member, { step, undo });
        if (run && run.status !== "queued")
          draft.setRun(member, { step, undo }, { status: "queued", attempt: run.attempt });
      }
    }
    draft.setPhase(member, "waiting");
  });
  draft.position = startOfStage(0);
  return draft.finish();
}
