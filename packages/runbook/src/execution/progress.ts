import type { Json } from "@muster/base";
import type { Reason, ResultStatus } from "@muster/protocol";
import type { ActionKey } from "./plan.ts";

/** Where an execution stands. It is never changed: a decision gives a new one. */
export interface Progress {
  readonly members: readonly MemberProgress[];
  readonly position: Position;
}

/** Where the rollout stands. Times are on the service's steady clock, in milliseconds. */
export interface Position {
  /** Past the last stage once the execution has ended. */
  readonly stage: number;
  /** How many members have failed in this stage. */
  readonly failures: number;
  /** For batches in turn: how many have begun, and how many members the latest may still take. */
  readonly batches: number;
  readonly room: number;
  /** For each member that keeps its place for the rollout's `wait`: until when. */
  readonly resting: readonly number[];
}

export const startOfStage = (stage: number): Position => ({ stage, failures: 0, batches: 0, room: 0, resting: [] });

export type Phase = "waiting" | "stepping" | "undoing" | "succeeded" | "failed" | "skipped";

export interface MemberProgress {
  readonly phase: Phase;
  /** The latest run of each step and of each undo, by the step's position. */
  readonly steps: Readonly<Record<number, StepRun>>;
  readonly undos: Readonly<Record<number, StepRun>>;
  /** What later expressions read of each step. */
  readonly outputs: Readonly<Record<number, StepOutput>>;
  /** The steps whose change has not been undone. One that a resumption runs again finds nothing left to change. */
  readonly changed: readonly number[];
  /** The action whose job has no true result yet. */
  readonly open?: ActionKey | undefined;
}

/** How an attempt ended. */
export interface StepResult {
  readonly status: ResultStatus;
  readonly reason?: Reason | undefined;
  readonly exitCode?: number | undefined;
  /** Only if the step said so itself. */
  readonly changed?: boolean | undefined;
  readonly error?: string | undefined;
  readonly resolvedBy?: string | undefined;
}

/** One action on one member. */
export interface StepRun extends Omit<StepResult, "status"> {
  /** A resumption makes it "queued" again. */
  readonly status: ResultStatus | "running" | "queued";
  /** Never repeats, and so gives each attempt a request id of its own. */
  readonly attempt: number;
  /** How many of its retries it has used. */
  readonly retries?: number | undefined;
  /** For an undo that is retried: an attempt before this one may have run. */
  readonly ranBefore?: true | undefined;
  /** The request id of its job. Storing it is the intent to publish that job. */
  readonly request?: string | undefined;
  /** When that intent was made. */
  readonly requestedAt?: number | undefined;
  /** When its wait ends, its retry begins, or its reboot goes on. */
  readonly until?: number | undefined;
  readonly reboot?: RebootProgress | undefined;
}

export type RebootProgress =
  | { readonly phase: "read" }
  | { readonly phase: "reboot"; readonly bootId: string }
  | { readonly phase: "poll"; readonly bootId: string; readonly deadline: number; readonly polls: number };

/** A part that was too large to keep is absent. */
export interface StepOutput {
  readonly stdout?: string | undefined;
  readonly stderr?: string | undefined;
  readonly value?: Json | undefined;
}

/** An entry of an execution's log. The members' progress is the sum of these, and of the outputs. */
export type Change =
  | { readonly members: readonly number[]; readonly phase: Phase }
  | ({ readonly members: readonly number[]; readonly run: StepRun } & ActionKey);

/** Kept apart from the log, since it may be secret. */
export interface OutputChange {
  readonly member: number;
  readonly step: number;
  readonly output: StepOutput;
}

export function unstarted(count: number): Progress {
  const member: MemberProgress = { phase: "waiting", steps: {}, undos: {}, outputs: {}, changed: [] };
  return { members: Array(count).fill(member), position: startOfStage(0) };
}

export function runAt(member: MemberProgress, { step, undo }: ActionKey): StepRun | undefined {
  return (undo ? member.undos : member.steps)[step];
}

export function withRun(member: MemberProgress, key: ActionKey, run: StepRun): MemberProgress {
  const isOpen = run.request !== undefined && (run.status === "running" || run.status === "lost");
  const wasOpen = member.open?.step === key.step && !member.open.undo === !key.undo;
  const open = isOpen ? { step: key.step, undo: key.undo } : wasOpen ? undefined : member.open;
  const field = key.undo ? "undos" : "steps";
  return { ...member, open, changed: changedAfter(member, key, run), [field]: { ...member[field], [key.step]: run } };
}

/** A command cannot say that it changed nothing. A wait has no request. */
function changedAfter({ changed }: MemberProgress, { step, undo }: ActionKey, run: StepRun): readonly number[] {
  if (run.status !== "succeeded") return changed;
  if (undo) return changed.filter((each) => each !== step);
  return (run.changed ?? run.request !== undefined) && !changed.includes(step) ? [...changed, step] : changed;
}

export function withOutput(member: MemberProgress, { step, output }: OutputChange): MemberProgress {
  return { ...member, outputs: { ...member.outputs, [step]: output } };
}

export function applyChanges(
  before: readonly MemberProgress[],
  changes: readonly Change[],
  outputs: readonly OutputChange[],
): MemberProgress[] {
  const members = [...before];
  for (const change of changes) {
    for (const i of change.members) {
      const member = members[i] as MemberProgress;
      members[i] = "phase" in change ? { ...member, phase: change.phase } : withRun(member, change, change.run);
    }
  }
  for (const change of outputs) members[change.member] = withOutput(members[change.member] as MemberProgress, change);
  return members;
}

/** Whether the member may go on from this run. */
export function hasPassed(run: StepRun | undefined): boolean {
  return run?.status === "succeeded" || run?.reason === "condition_false" || isUnchecked(run);
}

/** Whether any of its attempts may have started on the member. */
export function mayHaveRun({ status, reason, ranBefore }: StepRun): boolean {
  const wasNeverSent = reason === "job_refused" || reason === "expression_failed";
  return ranBefore ?? !(wasNeverSent || ["queued", "skipped", "unreachable"].includes(status));
}

export function isUnchecked(run: StepRun | undefined): boolean {
  return run?.status === "skipped" && run.reason === "check_unsupported";
}

export const isActive = ({ phase }: MemberProgress): boolean => phase === "stepping" || phase === "undoing";

export function isLost(member: MemberProgress): boolean {
  return isActive(member) && member.open !== undefined && runAt(member, member.open)?.status === "lost";
}
