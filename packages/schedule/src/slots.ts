import { createHash } from "node:crypto";
import { limits } from "@muster/protocol";
import { nextSlot, type Timing } from "./timing.ts";

/** The part of a schedule that decides what becomes of its slots. Times are Unix milliseconds. */
export interface Rules {
  /** Makes its jitter differ from that of other schedules. */
  readonly uid: string;
  readonly timing: Timing;
  readonly overlap: "skip" | "queue" | "allow";
  readonly catchUpMs?: number | undefined;
  readonly jitterMs?: number | undefined;
  readonly paused?: "paused" | "orphaned" | undefined;
}

export type Verdict =
  | { readonly outcome: "start" | "queue" | "missed" }
  | { readonly outcome: "skipped"; readonly reason: "overlap" | "paused" | "orphaned" };

/** Long enough for another replica to take over, or for the mesh to restart. */
const defaultLatenessMs = 60_000;

/** When the slot is to start. Every replica works out the same time. */
export function dueAt({ uid, jitterMs }: Rules, slot: number): number {
  return slot + (jitterMs ? createHash("sha256").update(`${uid} ${slot}`).digest().readUIntBE(0, 6) % jitterMs : 0);
}

/** How long after it is due a slot may still start. */
export function latenessMs({ catchUpMs = 0 }: Rules): number {
  return Math.max(catchUpMs, defaultLatenessMs);
}

/** What becomes of a slot that is due, while so many earlier ones have not ended. */
export function judgeSlot(rules: Rules, slot: number, now: number, open: number): Verdict {
  if (rules.paused) return { outcome: "skipped", reason: rules.paused };
  const lateMs = now - dueAt(rules, slot);
  if (lateMs > latenessMs(rules)) return { outcome: "missed" };
  const next = nextSlot(rules.timing, slot);
  const isOvertaken = next !== undefined && dueAt(rules, next) <= now;
  return isOvertaken && lateMs > (rules.catchUpMs ?? 0) ? { outcome: "missed" } : judgeOverlap(rules, open);
}

export function judgeOverlap({ overlap }: Rules, open: number): Verdict {
  if (open === 0) return { outcome: "start" };
  if (overlap === "skip" || open >= limits.openSlots) return { outcome: "skipped", reason: "overlap" };
  return { outcome: overlap === "queue" ? "queue" : "start" };
}
