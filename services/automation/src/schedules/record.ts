// What is stored of a schedule. Its times are all dates by Redis's clock, in Unix milliseconds.
import type { Rules } from "@muster/schedule";
import type { Identity } from "../executions/record.ts";
import type { TokenCaller } from "../peers.ts";

export interface ScheduleRecord extends Rules {
  readonly name: string;
  /** See Schedule.action. The action itself is kept apart, and encrypted. */
  readonly summary: string;
  readonly runbook?: string | undefined;
  readonly failOnChange: boolean;
  /** Its slots start with this role and scope. */
  readonly owner: TokenCaller;
  readonly meshOwned: boolean;
  /** The first slot that has not been judged. It never moves back, so no slot is judged twice. */
  readonly nextAt?: number | undefined;
  /** The time of the latest slot that has been judged or triggered. */
  readonly lastAt: number;
  /** The slots that have been judged or triggered, and have not ended. Oldest first. */
  readonly open: readonly OpenSlot[];
  /** The newest entry of its ledger. */
  readonly last?: LedgerEntry | undefined;
  /** Set while its slots fail. */
  readonly failing?: Streak | undefined;
  /** Set while its slots are skipped because an earlier one has not ended. */
  readonly blocked?: Streak | undefined;
}

/** So many slots in a row, and when a message last told of them. */
export interface Streak {
  readonly count: number;
  readonly toldAt?: number | undefined;
}

interface SlotKey {
  readonly at: number;
  readonly trigger?: Identity | undefined;
}

export type OpenSlot = WaitingSlot | StartingSlot | RunningSlot;

export interface WaitingSlot extends SlotKey {
  /** The overlap rule has yet to be applied to one that is "triggered". */
  readonly state: "triggered" | "queued";
}

/** The intent to start. The job's or the execution's id follows from `by` and `at`, whatever is edited later. */
export interface StartingSlot extends SlotKey {
  readonly state: "starting";
  readonly by: TokenCaller;
  /** No attempt begins later than this. */
  readonly deadline: number;
}

export interface RunningSlot extends SlotKey, Started {
  readonly state: "running";
  readonly by: TokenCaller;
}

export interface Started {
  readonly job?: string | undefined;
  readonly execution?: string | undefined;
  readonly startedAt: number;
}

/** See Slot in schedule.proto. */
export interface LedgerEntry extends Partial<Started> {
  readonly at: number;
  readonly outcome: "started" | "skipped" | "missed";
  readonly reason?: "overlap" | "paused" | "orphaned" | "refused" | undefined;
  readonly error?: string | undefined;
  readonly result?: string | undefined;
  readonly triggeredBy?: string | undefined;
}
