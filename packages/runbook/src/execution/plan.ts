import type { JsonObject } from "@muster/base";
import type { RunbookFile } from "@muster/protocol";
import type { ParameterValues } from "../parameters.ts";
import type { Action, Runbook, Step } from "../runbook.ts";

/** All that is fixed when an execution is requested. Elsewhere a member is its position in `members`. */
export interface Plan {
  readonly runbook: Runbook;
  /** The secret ones too. */
  readonly parameters: ParameterValues;
  readonly files: readonly RunbookFile[];
  readonly members: readonly PlannedMember[];
  /** One for each of the runbook's stages. */
  readonly stages: readonly StageMembers[];
  readonly check: boolean;
  /** Whether it has a secret parameter. */
  readonly sensitive: boolean;
}

export interface PlannedMember {
  readonly id: string;
  readonly uid: string;
  /** Only if an expression reads them. */
  readonly labels?: JsonObject;
  /** Only those that an expression reads. */
  readonly facts?: JsonObject;
}

export interface StageMembers {
  /** In the order of their turns. */
  readonly members: readonly number[];
  /** How many of the first are canaries. */
  readonly canaries: number;
}

/** Names a step, by its position in the runbook, or its undo. */
export interface ActionKey {
  readonly step: number;
  readonly undo?: boolean | undefined;
}

export function actionAt({ runbook }: Pick<Plan, "runbook">, { step, undo }: ActionKey): Action {
  const found = runbook.steps[step] as Step;
  return undo ? (found.undo as Action) : found;
}
