import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { excerpt } from "@muster/base";
import {
  automationLabels,
  checkName,
  type Duration,
  formatDuration,
  fromStruct,
  invalid,
  type JobSpec,
  limits,
  MusterError,
  mayBeModule,
  overlapRules,
  type RunbookCall,
  type ScheduleSpec,
  toMs,
  wordOfEnum,
} from "@muster/protocol";
import { type Call, expectCaller, isAdminWithNoScope } from "@muster/runtime";
import { nextSlot, nextSlots, type Rules, type Timing, timingOf } from "@muster/schedule";
import { shellWord } from "@muster/text";
import type { Dependencies } from "../dependencies.ts";
import { prepare, requireCall } from "../executions/start.ts";
import { actingFor, explainOldPeer, type TokenCaller } from "../peers.ts";
import { ownerOf, requireMayChange } from "./access.ts";
import type { ScheduleRecord } from "./record.ts";
import { ScheduleDraft } from "./schedule-draft.ts";
import { writeSchedule } from "./write.ts";

const summaryLength = 500;

/** Checks a schedule as in a dry run, and stores it. */
export async function addSchedule(
  deps: Dependencies,
  spec: ScheduleSpec,
  call: Call,
): Promise<{ record: ScheduleRecord; replaced: boolean }> {
  const { schedules, holds, clock } = deps;
  const { name, job, runbook, failOnChange } = spec;
  const caller = expectCaller(call.caller, "token");
  checkName("the schedule's name", name);
  const rules = rulesOf(spec, clock.wall);
  const summary = excerpt(await checkAction(deps, spec, { ...call, caller }), summaryLength);
  const hold = await holds.place(job?.invocation?.files ?? [], call);
  const meshOwned = isAdminWithNoScope(caller);
  const given = { ...rules, name, summary, runbook: runbook?.name, failOnChange, owner: ownerOf(caller), meshOwned };

  for (;;) {
    call.signal.throwIfAborted();
    const stored = await schedules.get(name);
    if (stored) requireMayChange(stored.record, caller);
    const now = clock.wall;
    const fresh = { ...given, uid: randomUUID(), nextAt: nextSlot(given.timing, now), lastAt: 0, open: [] };
    const draft = stored ? edited(stored.record, given, now) : new ScheduleDraft(fresh, now);
    if (await writeSchedule(deps, stored?.revision ?? 0, draft, { edit: { action: { job, runbook }, hold } })) {
      return { record: draft.record, replaced: stored !== undefined };
    }
  }
}

/** The slots up to now belong to the old timing, and the later ones to the new. */
function edited(
  before: ScheduleRecord,
  given: Omit<ScheduleRecord, "uid" | "lastAt" | "open">,
  now: number,
): ScheduleDraft {
  const paused = before.paused === "paused" ? before.paused : undefined;
  const withoutStart = (timing: Timing): Timing => ("everyMs" in timing ? { ...timing, from: 0 } : timing);
  if (isDeepStrictEqual(withoutStart(before.timing), withoutStart(given.timing))) {
    return new ScheduleDraft({ ...before, ...given, timing: before.timing, paused }, now);
  }
  const draft = new ScheduleDraft({ ...before, owner: given.owner, jitterMs: undefined }, now);
  draft.judge();
  if ((draft.dueAt ?? Number.POSITIVE_INFINITY) <= now) {
    throw new MusterError("UNAVAILABLE", `the schedule ${before.name} is still recording missed slots: try again soon`);
  }
  const nextAt = nextSlot(given.timing, Math.max(now, draft.record.lastAt));
  draft.record = { ...draft.record, ...given, nextAt, paused };
  return draft;
}

function rulesOf(spec: ScheduleSpec, now: number): Omit<Rules, "uid"> {
  const timing = timingOf(spec.timing, now);
  const overlap = spec.overlap === "OVERLAP_UNSPECIFIED" ? "skip" : wordOfEnum("OVERLAP", spec.overlap);
  if (!overlapRules.includes(overlap)) throw invalid(`the overlap must be one of ${overlapRules.join(", ")}`);
  const [catchUpMs, jitterMs] = [msOf("catch-up", spec.catchUp), msOf("jitter", spec.jitter)];
  const slots = nextSlots(timing, now, jitterMs ? 100 : 1);
  if (slots.length === 0) throw invalid("that time has passed");
  const gapMs = Math.min(...slots.slice(1).map((slot, i) => slot - (slots[i] ?? 0)));
  if (jitterMs && jitterMs > gapMs) {
    throw invalid(`the jitter is more than the ${formatDuration(gapMs)} between two slots`);
  }
  return { timing, overlap, catchUpMs, jitterMs };
}

function msOf(what: string, duration: Duration | null): number | undefined {
  const ms = Math.round(toMs(duration) ?? 0);
  if (ms < 0 || ms > limits.durationMs)
    throw invalid(`the ${what} must be from 0 to ${formatDuration(limits.durationMs)}`);
  return ms || undefined;
}

/** Returns what listings say of the action. */
async function checkAction(
  deps: Dependencies,
  { job, runbook, name }: ScheduleSpec,
  call: Call & { caller: TokenCaller },
) {
  if (runbook) return describeCall(runbook, (await prepare(deps, requireCall(runbook), call)).secrets);
  if (!job) throw invalid("a schedule needs a job or a runbook to start");
  if (job.invocation?.deliveries) throw invalid("a pull cannot be scheduled, since nobody would collect its files");
  if (job.parent) throw invalid("a scheduled job cannot be a part of a play");
  const spec = { ...job, labels: { ...job.labels, [automationLabels.schedule]: name } };
  await deps.peers.publisher.Publish({ spec, dryRun: true }, actingFor(call)).catch(explainOldPeer);
  return describeJob(job);
}

function describeCall({ name, parameters, limit, check }: RunbookCall, secrets: readonly string[]): string {
  const pairs = Object.entries(parameters).map(
    ([key, value]) => `${key}=${secrets.includes(key) ? "..." : shellWord(value)}`,
  );
  return [
    "runbook run",
    name,
    ...pairs,
    ...(limit ? ["--limit", shellWord(limit)] : []),
    ...(check ? ["--check"] : []),
  ].join(" ");
}

function describeJob({ target, invocation, policy }: JobSpec): string {
  const { function: name = "", args = [], kwargs = null, env = {}, user, cwd, stdin, check } = invocation ?? {};
  const named = Object.entries(fromStruct(kwargs)).map(([key, value]) =>
    typeof value === "string" ? `${key}=${value}` : `${key}:=${JSON.stringify(value)}`,
  );
  const given = [...args, ...named];
  const words = policy?.sensitive || mayBeModule(name) ? given.slice(0, 1).map(() => "...") : given.map(shellWord);
  const flags = [
    ...Object.keys(env).map((variable) => `--env ${variable}=...`),
    user && `--user ${user}`,
    cwd && `--cwd ${policy?.sensitive ? "..." : shellWord(cwd)}`,
    stdin && "--stdin",
    check && "--check",
  ].filter(Boolean);
  const verb = named.length === 0 && { "cmd.run": "sh", "cmd.exec": "exec" }[name];
  return [verb || "run", ...flags, shellWord(target), ...(verb ? [] : [name]), ...words].join(" ");
}
