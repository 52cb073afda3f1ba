import {
  fromMs,
  invalid,
  MusterError,
  type OptionNames,
  type overlapRules,
  type Schedule as ScheduleMessage,
  type Slot as SlotMessage,
  type TimingInit,
  toMs,
  wordOfEnum,
} from "@muster/protocol";
import { checkFilters, compact, toIsoTime } from "../fields.ts";

/** One of `cron`, `everyMs` and `at`. */
export interface TimingOptions {
  /** Five fields, as in `"30 2 * * MON-FRI"`. */
  readonly cron?: string | undefined;
  /** For `cron`, such as `"Europe/Berlin"`. Default: UTC. */
  readonly zone?: string | undefined;
  readonly everyMs?: number | undefined;
  readonly at?: Date | undefined;
}

export const timingOptions: OptionNames<TimingOptions> = { cron: true, zone: true, everyMs: true, at: true };

export type Overlap = (typeof overlapRules)[number];

/** A rule that starts a job or an execution. Times are RFC 3339, and fields that do not apply are absent. */
export interface Schedule extends Omit<TimingOptions, "at"> {
  readonly name: string;
  readonly at?: string;
  readonly overlap: Overlap;
  readonly catchUpMs?: number;
  readonly jitterMs?: number;
  readonly failOnChange?: true;
  /** What it starts, for people to read. */
  readonly action: string;
  readonly runbook?: string;
  readonly owner: string;
  /** It outlasts its owner's token. */
  readonly meshOwned: boolean;
  readonly paused: boolean;
  /** It is paused because its owner's token or sign-in has ended. */
  readonly orphaned?: true;
  /** Its next three slots, or fewer if it has no more. */
  readonly next: readonly string[];
  readonly last?: Slot;
  /** How many slots wait for an earlier one to end. */
  readonly queued?: number;
}

/** One entry of a schedule's ledger. See Slot in the API. */
export interface Slot {
  readonly at: string;
  /** Only a slot that has just been triggered, and has to wait, has none. */
  readonly outcome?: "started" | "skipped" | "missed";
  readonly reason?: string;
  readonly error?: string;
  readonly job?: string;
  readonly execution?: string;
  readonly startedAt?: string;
  readonly result?: string;
  readonly triggeredBy?: string;
}

export function toTiming({ cron, zone, everyMs, at }: TimingOptions): TimingInit {
  checkFilters({ "cron expression": cron, zone });
  if ([cron, everyMs, at].filter((rule) => rule !== undefined).length !== 1) {
    throw invalid("a schedule needs just one of a cron expression, an interval and a time");
  }
  if (at !== undefined && !(at instanceof Date && at.getTime() >= 0)) throw invalid("at must be a valid Date");
  checkMs({ everyMs });
  return compact({ cron, zone, every: fromMs(everyMs) ?? undefined, at: fromMs(at?.getTime()) ?? undefined });
}

export function checkMs(options: Readonly<Record<string, number | undefined>>): void {
  for (const [option, ms] of Object.entries(options)) {
    if (ms !== undefined && !Number.isFinite(ms)) throw invalid(`${option} must be a number of milliseconds`);
  }
}

export function toSchedule(message: ScheduleMessage | null): Schedule {
  if (!message?.timing) throw new MusterError("INTERNAL", "the mesh answered without the schedule");
  const { name, timing, action, owner, meshOwned, paused, last } = message;
  return compact<Schedule>({
    name,
    cron: timing.cron,
    zone: timing.zone || undefined,
    everyMs: toMs(timing.every ?? null),
    at: toIsoTime(timing.at ?? null),
    overlap: wordOfEnum("OVERLAP", message.overlap),
    catchUpMs: toMs(message.catchUp),
    jitterMs: toMs(message.jitter),
    failOnChange: message.failOnChange || undefined,
    action,
    runbook: message.runbook || undefined,
    owner,
    meshOwned,
    paused,
    orphaned: message.orphaned || undefined,
    next: message.next.map((time) => toIsoTime(time) ?? ""),
    last: last ? toSlot(last) : undefined,
    queued: message.queued || undefined,
  });
}

export function toSlot({
  at,
  outcome,
  reason,
  error,
  jobId,
  executionId,
  startedAt,
  result,
  triggeredBy,
}: SlotMessage): Slot {
  return compact<Slot>({
    at: toIsoTime(at) ?? "",
    outcome: outcome === "SLOT_OUTCOME_UNSPECIFIED" ? undefined : wordOfEnum("SLOT_OUTCOME", outcome),
    reason: reason || undefined,
    error: error || undefined,
    job: jobId || undefined,
    execution: executionId || undefined,
    startedAt: toIsoTime(startedAt),
    result: result || undefined,
    triggeredBy: triggeredBy || undefined,
  });
}
