// Holds what the mesh says of executions and slots against what their commands wrote.
import type { Execution, Slot, StepState } from "@muster/client";
import { steps, type TraceLine } from "./runbooks.ts";

export interface ExecutionEvidence {
  readonly members: readonly string[];
  readonly execution: Pick<Execution, "id" | "state" | "resumes">;
  /** Every state of every step, in the order of the execution's log. */
  readonly states: readonly StepState[];
  /** This execution's lines. */
  readonly trace: readonly TraceLine[];
}

export interface ScheduleEvidence {
  readonly name: string;
  readonly firstAt: number;
  readonly everyMs: number;
  /** The time of a slot that is known to have been due. */
  readonly lastAt: number;
  readonly slots: readonly Slot[];
  /** The ids of the jobs or executions that carry the schedule's name. */
  readonly started: readonly string[];
}

const actionOf = ({ step, undo }: StepState): string => (undo ? `undo-${step}` : step);

export function executionViolations({ members, execution, states, trace }: ExecutionEvidence): string[] {
  const { id, state } = execution;
  if (!["succeeded", "failed", "cancelled"].includes(state)) return [`the execution ${id} is still ${state}`];
  const strangers = trace.filter(({ member }) => !members.includes(member));
  return [
    ...strangers.map(({ member }) => `${member} is not its member`),
    ...members.flatMap((member) => {
      const own = states.filter(({ agent }) => agent === member);
      const lines = trace.filter((line) => line.member === member);
      const broken = [...repeatedSteps(execution, own, lines), ...forgottenSteps(execution, own, lines)];
      return broken.map((what) => `on ${member}, ${what}`);
    }),
  ].map((what) => `in the execution ${id}, ${what}`);
}

function* repeatedSteps(
  { resumes = 0 }: ExecutionEvidence["execution"],
  states: readonly StepState[],
  lines: readonly TraceLine[],
): Generator<string> {
  const starts = lines.filter(({ event }) => event === "start");
  const statusOf = (job: string): string | undefined => states.findLast((state) => state.job === job)?.status;
  for (const [i, { action, job }] of starts.entries()) {
    const place = steps.findIndex(({ id }) => id === action);
    const earlier = starts.slice(0, i).filter((line) => line.action === action);
    const [last, status] = [earlier.at(-1), statusOf(job)];
    if (status === undefined) yield `${action} ran in the job ${job}, which the execution does not know`;
    if (status === "unreachable" || status === "skipped") yield `${action} is ${status}, and ran`;
    if (earlier.some((line) => line.job === job)) yield `${action} started twice in the job ${job}`;
    if (earlier.length >= (1 + (steps[place]?.retries ?? 0)) * (1 + resumes)) yield `${action} started too often`;
    if (last === undefined || place === -1 || statusOf(last.job) !== "succeeded") continue;
    const undos = steps.slice(0, place + 1).map(({ id }) => `undo-${id}`);
    const wasUndone = starts.slice(starts.indexOf(last), i).some((line) => undos.includes(line.action));
    // An undo that was interrupted may have written nothing.
    const mayHaveBeen = states.some((state) => undos.includes(actionOf(state)) && state.status === "failed");
    if (!wasUndone && !mayHaveBeen) yield `${action} had succeeded, and started again`;
  }
}

function* forgottenSteps(
  { state }: ExecutionEvidence["execution"],
  states: readonly StepState[],
  lines: readonly TraceLine[],
): Generator<string> {
  const latest = (action: string): string => states.findLast((each) => actionOf(each) === action)?.status ?? "queued";
  for (const [i, { id }] of steps.entries()) {
    if (["queued", "running"].includes(latest(id))) yield `${id} has no result`;
    else if (state === "succeeded" && latest(id) !== "succeeded") yield `${id} is ${latest(id)}, in a success`;
    const [before, start] = [steps[i - 1]?.id, lines.findIndex(({ action }) => action === id)];
    const isInTurn = lines.slice(0, start).some(({ event, action }) => event === "end" && action === before);
    if (before && start !== -1 && !isInTurn) yield `${id} started before ${before} had succeeded`;
  }
  for (const each of states.filter(({ status }) => status === "succeeded")) {
    const hasEnded = lines.some(({ event, job }) => event === "end" && job === each.job);
    if (!hasEnded) yield `${actionOf(each)} is said to have succeeded, and did not`;
  }

  const hasFailed = steps.some(({ id }) => ["failed", "timed_out", "unreachable"].includes(latest(id)));
  const owed = steps.filter(({ id, hasUndo }) => hasUndo && latest(id) === "succeeded").reverse();
  const left = owed.find(({ id }) => latest(`undo-${id}`) !== "succeeded");
  if (state === "failed" && hasFailed && left && latest(`undo-${left.id}`) === "queued") {
    yield `${left.id} was not undone`;
  }
  const hasPassed = steps.every(({ id }) => latest(id) === "succeeded");
  if (hasPassed && owed.some(({ id }) => latest(`undo-${id}`) !== "queued")) yield "a success was undone";
}

/** The slots up to `lastAt` that have no entry. */
export function missingSlots({ firstAt, everyMs, lastAt, slots }: Omit<ScheduleEvidence, "started">): number[] {
  const entered = new Set(slots.map(({ at }) => Date.parse(at)));
  const due = Array.from({ length: (lastAt - firstAt) / everyMs + 1 }, (_, i) => firstAt + i * everyMs);
  return due.filter((at) => !entered.has(at));
}

export function scheduleViolations(evidence: ScheduleEvidence): string[] {
  const { name, firstAt, everyMs, slots, started } = evidence;
  const times = slots.map(({ at }) => Date.parse(at));
  const named = slots.flatMap(({ outcome, job, execution }) => (outcome === "started" ? [job ?? execution] : []));
  const repeatsIn = <Item>(items: readonly Item[]): Item[] => items.filter((item, i) => items.indexOf(item) !== i);
  return [
    ...missingSlots(evidence).map((at) => `the slot at ${at} has no entry`),
    ...repeatsIn(times).map((at) => `the slot at ${at} has two entries`),
    ...times.filter((at) => at < firstAt || (at - firstAt) % everyMs !== 0).map((at) => `${at} is no slot`),
    ...repeatsIn(named).map((id) => `two slots name ${id}`),
    ...named.filter((id) => !started.includes(id ?? "")).map((id) => `${id} is named by a slot, and does not exist`),
    ...started.filter((id) => !named.includes(id)).map((id) => `${id} was started, and no slot names it`),
  ].map((what) => `in the schedule ${name}, ${what}`);
}

/** For the commands of slots, which have no number. */
export function repeatedRuns(trace: readonly TraceLine[]): string[] {
  const seen = new Set<string>();
  const starts = trace.filter(({ event }) => event === "start").map(({ job, member }) => `${job} on ${member}`);
  return starts.filter((run) => seen.size === seen.add(run).size).map((run) => `the job ${run} started twice`);
}
