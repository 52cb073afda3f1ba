import type { Expression } from "./expressions/expression.ts";
import type { Template, TemplateTree } from "./expressions/template.ts";

/** A runbook that has passed every check. */
export interface Runbook {
  readonly name: string;
  readonly description: string;
  readonly approvals: number;
  readonly parameters: readonly Parameter[];
  readonly stages: readonly Stage[];
  /** Those of all stages, in order. */
  readonly steps: readonly Step[];
}

export const parameterTypes = ["text", "number", "boolean", "choice", "secret"] as const;

export interface Parameter {
  readonly name: string;
  readonly type: (typeof parameterTypes)[number];
  readonly description: string;
  readonly required: boolean;
  readonly defaultValue: string | undefined;
  readonly choices: readonly string[];
  readonly pattern: string | undefined;
}

export interface Stage {
  readonly name: string;
  readonly target: string;
  readonly rollout: Rollout | undefined;
  /** Positions in `Runbook.steps`. */
  readonly steps: readonly number[];
}

/** A number of members, or a share of them. */
export interface Amount {
  readonly value: number;
  readonly isPercent: boolean;
}

export interface Rollout {
  /** One width is a sliding window, and several are batches in turn. With none, all but the canaries start at once. */
  readonly batch: readonly Amount[];
  readonly waitMs: number;
  readonly maxFailures: Amount;
  readonly canary: string | undefined;
  readonly order: "natural" | "random" | undefined;
}

export interface Step extends Action {
  readonly id: string;
  readonly undo: Action | undefined;
}

/** A step, or its undo. */
export interface Action {
  readonly work: Work;
  readonly when: Expression | undefined;
  readonly on: string | undefined;
  readonly retry: { readonly times: number; readonly everyMs: number } | undefined;
  readonly user: string | undefined;
  readonly cwd: Template | undefined;
  readonly env: Readonly<Record<string, Template>>;
  readonly timeoutMs: number | undefined;
  readonly okExitCodes: readonly number[];
  /** Its `when`, and all that is in its `${{ }}`. */
  readonly expressions: readonly Expression[];
}

export type Work =
  | {
      readonly kind: "call";
      readonly function: string;
      readonly args: readonly Template[];
      readonly kwargs: Readonly<Record<string, TemplateTree>>;
      /** For `cmd.script`: the local file. */
      readonly script: string | undefined;
    }
  | {
      readonly kind: "push";
      readonly from: string;
      readonly to: Template;
      readonly mode: string | undefined;
      readonly owner: string | undefined;
    }
  | { readonly kind: "wait"; readonly ms: number }
  | { readonly kind: "reboot"; readonly withinMs: number; readonly command: string };

/** A local file or folder that a runbook uses. */
export interface FileUse {
  readonly path: string;
  readonly script: boolean;
}

export function actionsOf({ steps }: Runbook): Action[] {
  return steps.flatMap((step) => (step.undo ? [step, step.undo] : [step]));
}

export function fileUsedBy(work: Work): FileUse | undefined {
  if (work.kind === "push") return { path: work.from, script: false };
  return work.kind === "call" && work.script !== undefined ? { path: work.script, script: true } : undefined;
}

export function filesOf(runbook: Runbook): FileUse[] {
  const uses = actionsOf(runbook).flatMap(({ work }) => fileUsedBy(work) ?? []);
  return [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()];
}
