import { basename } from "node:path";
import type { JsonObject } from "@muster/base";
import { mayBeModule, type RunbookFile } from "@muster/protocol";
import { type Evaluate, renderTree } from "../expressions/template.ts";
import { textOf, variableOf } from "../parameters.ts";
import type { Action } from "../runbook.ts";
import type { Plan } from "./plan.ts";
import type { RebootProgress } from "./progress.ts";

/** What the job of a step is to do. */
export interface StepCall {
  readonly function: string;
  readonly args: readonly string[];
  readonly kwargs: JsonObject;
  readonly env: Readonly<Record<string, string>>;
  readonly user?: string | undefined;
  readonly cwd?: string | undefined;
  readonly timeoutMs?: number | undefined;
  readonly okExitCodes?: readonly number[];
  readonly waitOnlineMs?: number;
  /** Its contents are the job's files. */
  readonly file?: Pick<RunbookFile, "path" | "script">;
}

const readBootId: StepCall = {
  function: "cmd.run",
  args: ["cat /proc/sys/kernel/random/boot_id"],
  kwargs: {},
  env: {},
  timeoutMs: 30_000,
};

/** How long one poll waits for a member that is away. */
const pollMs = 30_000;

/** For any action but a wait. Throws an ExpressionError. */
export function callOf(plan: Plan, action: Action, evaluate: Evaluate, reboot?: RebootProgress): StepCall {
  const { work, user, timeoutMs, okExitCodes } = action;
  const env = Object.fromEntries(Object.entries(action.env).map(([name, value]) => [name, value.text(evaluate)]));
  const options = { user, cwd: action.cwd?.text(evaluate), env, timeoutMs, okExitCodes };
  switch (work.kind) {
    case "wait":
      throw new Error("a wait has no job");
    case "reboot":
      if (reboot?.phase === "read") return readBootId;
      if (reboot?.phase === "poll") return { ...readBootId, waitOnlineMs: Math.min(pollMs, work.withinMs) };
      return {
        ...options,
        function: "cmd.run",
        args: [work.command],
        kwargs: {},
        env: { ...variablesOf(plan), ...env },
        timeoutMs: work.withinMs,
      };
    case "push": {
      const { from, mode, owner } = work;
      const file = { path: from, script: false };
      const to = work.to.text(evaluate);
      const parents = to.endsWith("/");
      const kwargs = { manifest: fileOf(plan, file).sha256, ...(mode && { mode }), ...(owner && { owner }) };
      const args = [parents ? to + basename(from) : to];
      return { ...options, function: "file.push", args, kwargs: parents ? { ...kwargs, parents } : kwargs, file };
    }
    case "call": {
      const runsProgram = work.function.startsWith("cmd.") || mayBeModule(work.function);
      const call = {
        ...options,
        function: work.function,
        args: work.args.map((arg) => arg.text(evaluate)),
        kwargs: renderTree(work.kwargs, evaluate) as JsonObject,
        env: runsProgram ? { ...variablesOf(plan), ...env } : env,
      };
      if (work.script === undefined) return call;
      const file = { path: work.script, script: true };
      return { ...call, kwargs: { ...call.kwargs, sha256: fileOf(plan, file).sha256 }, file };
    }
  }
}

export function fileOf({ files }: Plan, { path, script }: Pick<RunbookFile, "path" | "script">): RunbookFile {
  return files.find((file) => file.path === path && file.script === script) as RunbookFile;
}

function variablesOf({ runbook, parameters }: Plan): Record<string, string> {
  return Object.fromEntries(runbook.parameters.map((each) => [variableOf(each.name), textOf(each, parameters)]));
}
