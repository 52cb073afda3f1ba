import {
  automationLabels,
  checkArgumentSize,
  fromMs,
  jobIdOf,
  type PublishAutomatedRequestInit,
  toStruct,
} from "@muster/protocol";
import type { OpenJob, PlannedMember } from "@muster/runbook";
import type { TokenCaller } from "../peers.ts";
import type { LoadedExecution } from "./loaded-execution.ts";
import type { ExecutionRecord } from "./record.ts";

/**
 * Steps run with the runbook's authority. Their jobs belong to the execution and to no token, so nobody can publish a
 * job ahead of it under one of its ids. They carry the name of whoever started it.
 */
export function callerOf({ id, starter }: ExecutionRecord): TokenCaller {
  return { kind: "token", uid: `execution-${id}`, name: starter.name, role: "operator" };
}

export const jobIdOfStep = (record: ExecutionRecord, request: string): string => jobIdOf(callerOf(record).uid, request);

/** For each member on which the job runs, by its id: its uid, and the execution's member that it runs for. */
export function runnersOf(execution: LoadedExecution, job: OpenJob): Map<string, { uid: string; member: number }> {
  const { engine, plan, delegates } = execution;
  const { on } = engine.actionAt(plan, job);
  return new Map(
    job.members.map((member) => {
      const { id, uid } = plan.members[member] as PlannedMember;
      return on === undefined ? [id, { uid, member }] : [on, { uid: delegates[on] as string, member }];
    }),
  );
}

/** Throws INVALID_ARGUMENT if the call is too large to send. */
export function requestOf(
  execution: LoadedExecution,
  job: OpenJob,
): PublishAutomatedRequestInit & { requestId: string } {
  const { engine, plan, progress, record } = execution;
  const { file, timeoutMs, waitOnlineMs, ...call } = engine.callOfJob(plan, progress, job);
  const runners = runnersOf(execution, job);
  const step = plan.runbook.steps[job.step]?.id ?? "";
  const { id, runbook, version, schedule } = record;
  const onBehalfOf = engine.actionAt(plan, job).on && plan.members[job.members[0] ?? 0]?.id;
  const invocation = {
    ...call,
    args: call.args.map((arg) => arg.toWellFormed()),
    kwargs: toStruct(call.kwargs),
    env: Object.fromEntries(Object.entries(call.env).map(([name, value]) => [name, value.toWellFormed()])),
    okExitCodes: [...(call.okExitCodes ?? [])],
    timeout: fromMs(timeoutMs),
    files: file ? engine.fileOf(plan, file).contents : [],
    check: plan.check,
  };
  checkArgumentSize(invocation);
  const origin = { runbook, execution: id, step, ...(schedule && { schedule }) };
  const labels = Object.entries(origin).map(([key, value]) => [automationLabels[key as keyof typeof origin], value]);
  const readsBootId = job.run.reboot !== undefined && job.run.reboot.phase !== "reboot";
  const title = `${runbook}: ${job.undo ? "undo " : ""}${step}${onBehalfOf ? ` for ${onBehalfOf}` : ""}`;
  return {
    spec: {
      target: `L@${[...runners.keys()].join()}`,
      invocation,
      policy: { sensitive: plan.sensitive && !readsBootId, waitOnline: fromMs(waitOnlineMs) },
      title: title.slice(0, 253),
      labels: Object.fromEntries(labels),
    },
    requestId: job.request,
    uids: [...runners.values()].map(({ uid }) => uid),
    origin: { ...origin, version: String(version), ...(job.undo && { undo: "true" }) },
  };
}
