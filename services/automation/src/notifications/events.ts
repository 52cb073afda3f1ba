// What notifications tell of. An event has ids, names and counts. It never has a parameter, an argument, output or an
// error's text, so no secret can reach a message.
import { randomUUID } from "node:crypto";
import type { ExecutionStateWord, MemberCounts, NotificationTopic } from "@muster/protocol";

export interface ExecutionEvent {
  readonly type: "execution.failed" | "execution.recovered" | "execution.approval" | "execution.lost";
  readonly execution: string;
  readonly runbook: string;
  readonly version: number;
  readonly state: ExecutionStateWord;
  readonly check: boolean;
  readonly schedule: string | undefined;
  readonly startedBy: string;
  readonly counts: MemberCounts;
}

export interface SlotEvent {
  readonly type: "schedule.failed" | "schedule.recovered";
  readonly schedule: string;
  /** RFC 3339. */
  readonly slot: string;
  /** See Slot.result. It is "refused" if nothing could be started. */
  readonly result: string;
  readonly job: string | undefined;
  readonly execution: string | undefined;
  /** The slots in a row that have failed, or that had before this one. */
  readonly failures: number;
}

/** flush-digest.lua makes these. */
export interface DigestEvent {
  readonly type: "members.offline" | "members.online" | "schedules.missed";
  /** The first 1,000 of them. */
  readonly names: readonly string[];
  readonly count: number;
  /** For schedules: how many slots they have missed together. */
  readonly total: number;
}

export type Event =
  | ExecutionEvent
  | SlotEvent
  | DigestEvent
  | { readonly type: "schedule.blocked"; readonly schedule: string; readonly skipped: number }
  | { readonly type: "schedule.orphaned"; readonly schedule: string; readonly owner: string }
  | { readonly type: "test"; readonly notification: string };

/** An event on its way to the outboxes. See `notify` in outbox.lua. */
export interface Notice {
  /** The message's `webhook-id`. */
  readonly id: string;
  /** It goes to each notification that has one of these. */
  readonly topics: readonly NotificationTopic[];
  /** If set, the notification must have this one as well. */
  readonly needs?: NotificationTopic;
  /** An Event, as JSON. */
  readonly event: string;
  /** Marks this subject as failing. */
  readonly fails?: string | undefined;
  /** It is sent only if this subject was failing, which it then no longer is. */
  readonly recovers?: string | undefined;
}

export const newMessageId = (): string => `msg_${randomUUID().replaceAll("-", "")}`;

export function noticeOf(topics: readonly NotificationTopic[], event: Event): Notice {
  return { id: newMessageId(), topics, event: JSON.stringify(event) };
}
