import {
  type PlannedAction as ActionMessage,
  type Execution as ExecutionMessage,
  type ExecutionStateWord,
  fromResultReason,
  fromRunStatus,
  type MemberCounts,
  MusterError,
  type ExecutionPlan as PlanMessage,
  type Reason,
  type ResultStatus,
  type StepUpdate,
  wordOfEnum,
} from "@muster/protocol";
import { compact, pairsOrNothing, toIsoTime } from "../fields.ts";

/** One use of a runbook. Times are RFC 3339, and fields that do not apply are absent. */
export interface Execution {
  readonly id: string;
  readonly runbook: string;
  readonly version: number;
  readonly state: ExecutionStateWord;
  readonly startedBy: string;
  readonly schedule?: string;
  /** Without the secret ones. */
  readonly parameters: Readonly<Record<string, string>>;
  /** The names of the secret parameters that were given. */
  readonly secrets?: readonly string[];
  readonly limit?: string;
  readonly check?: true;
  readonly createdAt: string;
  readonly finishedAt?: string;
  /** Its members, by where they stand. */
  readonly counts: MemberCounts;
  readonly approval?: {
    readonly required: number;
    readonly requestedBy: string;
    readonly expiresAt: string;
    readonly approvedBy: readonly string[];
    readonly rejectedBy?: string;
    readonly reason?: string;
  };
  readonly cancelling?: true;
  /** How often it has been resumed after a failure. */
  readonly resumes?: number;
}

/** What an execution runs, and where. See ExecutionPlan in the API. */
export interface ExecutionPlan {
  readonly stages: readonly {
    readonly name?: string;
    readonly target: string;
    readonly rollout?: string;
    /** In the order of their turns. */
    readonly members: readonly string[];
    readonly steps: readonly (PlannedAction & { readonly id: string; readonly undo?: PlannedAction })[];
  }[];
  readonly files: readonly { readonly path: string; readonly sha256: string }[];
}

export interface PlannedAction {
  readonly call: string;
  /** If the call depends on the member: the call for each of the first 20. */
  readonly callByMember?: Readonly<Record<string, string>>;
  /** What its job calls. A wait and a reboot have none. */
  readonly function?: string;
  readonly on?: string;
  readonly when?: string;
  readonly retry?: string;
}

/** Where one step, or its undo, stands on one member. */
export interface StepState {
  readonly step: string;
  readonly agent: string;
  readonly undo?: true;
  /** A resumption makes a step "queued" again. */
  readonly status: ResultStatus | "running" | "queued";
  readonly reason?: Reason;
  /** Counts from 1, through retries and resumptions. */
  readonly attempt?: number;
  /** Another attempt follows this result. */
  readonly retrying?: true;
  readonly job?: string;
  readonly exitCode?: number;
  /** Only if the step said so itself. */
  readonly changed?: boolean;
  readonly error?: string;
  /** Who gave this result in place of `lost`. */
  readonly resolvedBy?: string;
}

export function toExecution(message: ExecutionMessage | null): Execution {
  if (!message?.counts) throw new MusterError("INTERNAL", "the mesh answered without the execution");
  const { id, runbook, version, startedBy, secrets, counts, approval } = message;
  return compact<Execution>({
    id,
    runbook,
    version,
    state: wordOfEnum("EXECUTION_STATE", message.state),
    startedBy,
    schedule: message.schedule || undefined,
    parameters: pairsOrNothing(message.parameters) ?? {},
    secrets: secrets.length > 0 ? secrets : undefined,
    limit: message.limit || undefined,
    check: message.check || undefined,
    createdAt: toIsoTime(message.createdAt) ?? "",
    finishedAt: toIsoTime(message.finishedAt),
    counts,
    approval: approval
      ? compact({
          required: approval.required,
          requestedBy: approval.requestedBy,
          expiresAt: toIsoTime(approval.expiresAt) ?? "",
          approvedBy: approval.approvedBy,
          rejectedBy: approval.rejectedBy || undefined,
          reason: approval.reason || undefined,
        })
      : undefined,
    cancelling: message.cancelling || undefined,
    resumes: message.resumes || undefined,
  });
}

export function toPlan(plan: PlanMessage | null): ExecutionPlan {
  const stages = plan?.stages.map(({ name, target, rollout, members, steps }) =>
    compact({
      name: name || undefined,
      target,
      rollout: rollout || undefined,
      members,
      steps: steps.map(({ id, action, undo }) =>
        compact({ id, ...toAction(action), undo: undo ? toAction(undo) : undefined }),
      ),
    }),
  );
  return { stages: stages ?? [], files: plan?.files.map(({ path, sha256 }) => ({ path, sha256 })) ?? [] };
}

function toAction(action: ActionMessage | null): PlannedAction {
  const { call = "", callByMember = {}, on, when, retry } = action ?? {};
  const given = {
    function: action?.function || undefined,
    on: on || undefined,
    when: when || undefined,
    retry: retry || undefined,
  };
  return compact({ call, callByMember: pairsOrNothing(callByMember), ...given });
}

export function toStepStates(update: StepUpdate): StepState[] {
  const { step, exitCode, changed } = update;
  const state = compact({
    undo: update.undo || undefined,
    status: fromRunStatus(update.status) as StepState["status"],
    reason: fromResultReason(update.reason),
    attempt: update.attempt || undefined,
    retrying: update.retrying || undefined,
    job: update.jobId || undefined,
    exitCode,
    changed,
    error: update.error || undefined,
    resolvedBy: update.resolvedBy || undefined,
  });
  return update.members.map((agent) => ({ step, agent, ...state }));
}

/** The same for every state of one step, or of its undo, on one member. */
export const keyOfStep = ({ step, undo, agent }: Pick<StepState, "step" | "undo" | "agent">): string =>
  `${step} ${undo ? "undo " : ""}${agent}`;
