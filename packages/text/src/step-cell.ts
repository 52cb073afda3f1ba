import type { StatusWord } from "@muster/protocol";

interface Run {
  readonly status: StatusWord;
  readonly retrying?: boolean | undefined;
  readonly changed?: boolean | undefined;
}

/** One step on one member: the latest state of the step itself, and of its undo. */
export interface StepCell<State extends Run = Run> {
  step?: State;
  undo?: State;
}

export type CellWord = StatusWord | "changed" | "retrying" | "undoing" | "undone" | "undo_failed";

/** What a grid of members by steps says of a cell. */
export function cellWordOf({ step, undo }: StepCell): CellWord {
  if (undo && undo.status !== "queued" && undo.status !== "skipped") {
    if (undo.status === "running" || undo.retrying) return "undoing";
    return undo.status === "succeeded" ? "undone" : undo.status === "lost" ? "lost" : "undo_failed";
  }
  if (step?.retrying) return "retrying";
  return step?.status === "succeeded" && step.changed ? "changed" : (step?.status ?? "queued");
}

const skipTexts: Readonly<Record<string, string>> = {
  condition_false: "its condition is false",
  check_unsupported: "it cannot be checked",
  earlier_step_failed: "an earlier step did not succeed",
  rollout_stopped: "the rollout stopped before it",
  cancelled: "the execution was cancelled",
};

/** Why a step was skipped, for people. */
export function skipTextOf(reason: string | undefined): string | undefined {
  return skipTexts[reason ?? ""];
}
