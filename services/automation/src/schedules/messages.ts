import { enumOfWord, fromMs, type ScheduleInit, type SlotInit, type TimingInit } from "@muster/protocol";
import { nextSlots, type Timing } from "@muster/schedule";
import type { TokenCaller } from "../peers.ts";
import { mayChange } from "./access.ts";
import type { LedgerEntry, ScheduleRecord } from "./record.ts";

export function toScheduleMessage(record: ScheduleRecord, reader: TokenCaller): ScheduleInit {
  const { name, timing, nextAt, failOnChange, runbook, meshOwned, paused, last } = record;
  return {
    name,
    timing: toTimingMessage(timing),
    overlap: enumOfWord("OVERLAP", record.overlap),
    catchUp: fromMs(record.catchUpMs),
    jitter: fromMs(record.jitterMs),
    failOnChange,
    action: record.summary,
    runbook,
    owner: record.owner.name,
    meshOwned,
    paused: paused !== undefined,
    orphaned: paused === "orphaned",
    next: (nextAt === undefined ? [] : [nextAt, ...nextSlots(timing, nextAt, 2)]).flatMap((at) => fromMs(at) ?? []),
    last: last && toSlotMessage(last),
    queued: record.open.filter(({ state }) => state === "queued").length,
    callerMayChange: mayChange(record, reader),
  };
}

function toTimingMessage(timing: Timing): TimingInit {
  if ("cron" in timing) return timing;
  return "at" in timing ? { at: fromMs(timing.at) } : { every: fromMs(timing.everyMs) };
}

export function toSlotMessage({ at, outcome, job, execution, startedAt, ...rest }: LedgerEntry): SlotInit {
  return {
    ...rest,
    at: fromMs(at),
    outcome: enumOfWord("SLOT_OUTCOME", outcome),
    jobId: job,
    executionId: execution,
    startedAt: fromMs(startedAt),
  };
}
