import type { Reason } from "@muster/protocol";
import type { Draft } from "./draft.ts";
import { type ActionKey, actionAt } from "./plan.ts";
import { hasPassed, type StepRun } from "./progress.ts";
import { continueAttempt, startAttempt } from "./run-action.ts";

/** What people have asked of an execution. */
export interface Controls {
  readonly paused?: boolean | undefined;
  /** With "undo", the members that are part of the way through undo their steps. */
  readonly cancel?: "stop" | "undo" | undefined;
}

/** Says whether one more step with `on` may start, and counts it if so. */
export type MayDelegate = () => boolean;

type Standing = "pending" | "passed" | "failed" | "lost" | "stopped";

/** Takes a member that is under way as far as it can go now. */
export function advanceMember(draft: Draft, member: number, controls: Controls, mayDelegate: MayDelegate): void {
  if (draft.member(member).phase === "stepping") step(draft, member, controls, mayDelegate);
  if (draft.member(member).phase === "undoing") undo(draft, member, controls, mayDelegate);
}

function step(draft: Draft, member: number, { paused, cancel }: Controls, mayDelegate: MayDelegate): void {
  const { plan, position } = draft;
  const steps = plan.runbook.stages[position.stage]?.steps ?? [];
  for (const step of steps) {
    const standing = advanceAction(draft, member, { step }, { paused, stop: cancel !== undefined }, mayDelegate);
    if (standing === "passed") continue;
    if (standing === "pending" || (standing === "lost" && !cancel)) return;
    skipRest(draft, member, cancel ? "cancelled" : "earlier_step_failed");
    const undoes = standing !== "lost" && cancel !== "stop" && !plan.check;
    draft.setPhase(member, undoes ? "undoing" : standing === "stopped" ? "skipped" : "failed");
    draft.position = { ...draft.position, failures: draft.position.failures + 1 };
    return;
  }
  draft.setPhase(member, draft.stepsOf(member).at(-1) === steps.at(-1) ? "succeeded" : "waiting");
}

/** An undo that fails ends the undoing, since the earlier ones may rely on it: they might send traffic back, say. */
function undo(draft: Draft, member: number, { paused, cancel }: Controls, mayDelegate: MayDelegate): void {
  for (const step of draft.stepsOf(member).reverse()) {
    const run = draft.run(member, { step });
    if (!draft.plan.runbook.steps[step]?.undo || run?.status !== "succeeded" || run.changed === false) continue;
    const standing = advanceAction(
      draft,
      member,
      { step, undo: true },
      { paused, stop: cancel === "stop" },
      mayDelegate,
    );
    if (standing === "pending" || (standing === "lost" && !cancel)) return;
    if (standing !== "passed") break;
  }
  draft.setPhase(member, "failed");
}

function advanceAction(
  draft: Draft,
  member: number,
  key: ActionKey,
  { paused, stop }: { readonly paused: boolean | undefined; readonly stop: boolean },
  mayDelegate: MayDelegate,
): Standing {
  for (;;) {
    const run = draft.run(member, key);
    const isUnstarted = run === undefined || run.status === "queued";
    if (!isUnstarted && run.until === undefined) return standingOf(run);
    if (stop) {
      if (isUnstarted) return "stopped";
      const ended = run.status === "running" && ({ status: "cancelled", reason: "cancelled" } as const);
      draft.setRun(member, key, { ...run, ...ended, until: undefined, reboot: undefined });
    } else if ((run?.until ?? 0) > draft.now) return "pending";
    else if (run?.status === "running") continueAttempt(draft, member, key, run);
    else if (paused || (actionAt(draft.plan, key).on !== undefined && !mayDelegate())) return "pending";
    else startAttempt(draft, member, key);
  }
}

function standingOf(run: StepRun): Standing {
  if (run.status === "running") return "pending";
  return run.status === "lost" ? "lost" : hasPassed(run) ? "passed" : "failed";
}

/** Gives a result to each of the member's steps that has none, so that every step on every member is accounted for. */
export function skipRest(draft: Draft, member: number, reason: Reason): void {
  for (const step of draft.stepsOf(member)) {
    const { status = "queued", attempt = 0 } = draft.run(member, { step }) ?? {};
    if (status === "queued") draft.setRun(member, { step }, { status: "skipped", reason, attempt });
  }
}
