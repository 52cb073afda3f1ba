import { quote } from "@muster/base";
import { type Amount, toRollout } from "@muster/client/rollout-options";
import {
  checkStatus,
  type FunctionInfoJson,
  invalid,
  type JobSpecJson,
  parseDuration,
  type RolloutJson,
  resultStatuses,
  toRunStatus,
} from "@muster/protocol";
import type { Init } from "../api/http.ts";
import { type Pairs, toRecord } from "../components/pairs.ts";
import { fromArguments, type TypedArguments, toArguments } from "./arguments.ts";

/** The options that are typed as text, by the command's flag for each. They take what that flag takes. */
export const textFlags = [
  "title",
  "user",
  "cwd",
  "timeout",
  "splay",
  "wait-online",
  "ok-exit",
  "from-job",
  "canary",
  "batch",
  "batch-wait",
  "max-failures",
  "order",
] as const;
export const switchFlags = ["check", "diff", "sensitive", "strict", "raw"] as const;

export type TextFlag = (typeof textFlags)[number];

/** A job as its form holds it. */
export interface Draft extends TypedArguments {
  readonly flags: Readonly<Partial<Record<TextFlag, string> & Record<(typeof switchFlags)[number], boolean>>>;
  readonly env: Pairs;
  readonly labels: Pairs;
}

export const blankDraft: Draft = { values: {}, others: "", flags: {}, env: [], labels: [] };

/** Throws if something is missing, or is not what its field takes. The mesh checks the rest. */
export function toSpec(target: string, signature: FunctionInfoJson, draft: Draft): Init<JobSpecJson> {
  const { check, diff, sensitive, strict, raw } = draft.flags;
  const text = (flag: TextFlag): string | undefined => draft.flags[flag]?.trim() || undefined;
  const list = (flag: TextFlag): string[] | undefined =>
    text(flag)
      ?.split(",")
      .map((word) => word.trim());
  const ms = (flag: TextFlag): number | undefined => given(text(flag), parseDuration);
  const rollout = toRollout({
    batch: list("batch")?.map(toAmount),
    canary: text("canary"),
    batchWaitMs: ms("batch-wait"),
    maxFailures: given(text("max-failures"), toAmount),
    order: text("order") as "natural" | "random" | undefined,
  });
  const [jobId, statuses] = text("from-job")?.split(":") ?? [];
  return {
    target,
    title: text("title"),
    labels: toRecord("label", draft.labels),
    invocation: {
      function: signature.name,
      ...toArguments(draft, signature),
      user: text("user"),
      cwd: text("cwd"),
      env: toRecord("variable", draft.env),
      timeout: given(ms("timeout"), toDuration),
      splay: given(ms("splay"), toDuration),
      okExitCodes: list("ok-exit")?.map(toExitCode),
      check,
      diff,
    },
    policy: {
      sensitive,
      strict,
      singleMember: raw,
      waitOnline: given(ms("wait-online"), toDuration),
      rollout: rollout
        ? ({ ...rollout, batchWait: given(ms("batch-wait") || undefined, toDuration) } as Init<RolloutJson>)
        : undefined,
      fromJob: given(jobId, () => ({
        jobId,
        statuses: statuses?.split(",").map((word) => toRunStatus(checkStatus(word.trim(), resultStatuses))),
      })),
    },
  };
}

/** A stored job as a draft. Its annotations and its parent say where it came from, and so are left out. */
export function fromSpec({ invocation, policy, title, labels }: JobSpecJson, signature: FunctionInfoJson): Draft {
  const { rollout, fromJob } = policy ?? {};
  const amountOf = (count?: number, percent?: number): string =>
    percent === undefined ? String(count ?? "") : `${percent}%`;
  const stages = rollout?.stages.length ? rollout.stages : [rollout ?? {}];
  const statuses = fromJob?.statuses.map((status) => status.replace("RUN_STATUS_", "").toLowerCase()).join();
  return {
    ...fromArguments({ args: invocation?.args ?? [], kwargs: invocation?.kwargs ?? {} }, signature),
    env: Object.entries(invocation?.env ?? {}),
    labels: Object.entries(labels),
    flags: {
      title,
      user: invocation?.user,
      cwd: invocation?.cwd,
      timeout: invocation?.timeout,
      splay: invocation?.splay,
      "wait-online": policy?.waitOnline,
      "ok-exit": invocation?.okExitCodes.join(),
      "from-job": fromJob && [fromJob.jobId, statuses].filter(Boolean).join(":"),
      canary: rollout?.canary,
      batch: stages.map((stage: Init<RolloutJson>) => amountOf(stage.batch, stage.batchPercent)).join(),
      "batch-wait": rollout?.batchWait,
      "max-failures": amountOf(rollout?.maxFailures || undefined, rollout?.maxFailuresPercent),
      order: { ROLLOUT_ORDER_NATURAL: "natural", ROLLOUT_ORDER_RANDOM: "random" }[String(rollout?.order)],
      check: invocation?.check,
      diff: invocation?.diff,
      sensitive: policy?.sensitive,
      strict: policy?.strict,
      raw: policy?.singleMember,
    },
  };
}

export const toDuration = (ms: number): string => `${Number((ms / 1000).toFixed(3))}s`;

function given<From, To>(value: From | undefined, convert: (value: From) => To): To | undefined {
  return value === undefined ? undefined : convert(value);
}

function toAmount(word: string): Amount {
  return /^\d+$/.test(word) ? Number(word) : (word as Amount);
}

function toExitCode(word: string): number {
  if (!/^\d{1,3}$/.test(word)) throw invalid(`${quote(word)} is not an exit code`);
  return Number(word);
}

/** Whether a form can call it. These need files from the caller's machine, or a playbook around them. */
export function hasForm(name: string): boolean {
  return !/^(playbook\.\w+|cmd\.script|file\.push|file\.pull)$/.test(name);
}

/** Whether a draft can hold all of a stored job. */
export function isRepeatable({ invocation }: JobSpecJson): boolean {
  return (
    invocation !== undefined && hasForm(invocation.function) && invocation.files.length === 0 && !invocation.deliveries
  );
}
