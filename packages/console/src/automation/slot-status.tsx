import type { ScheduleJson, SlotJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { type Marked, Status } from "../components/status.tsx";
import { durationText } from "../components/text.tsx";

const resultMarks: Readonly<Record<string, Marked>> = {
  "": "running",
  succeeded: "succeeded",
  changed: "changed",
  cancelled: "cancelled",
  unknown: "lost",
};

export function SlotStatus({ slot: { outcome, reason, result } }: { slot: SlotJson }) {
  if (outcome === "SLOT_OUTCOME_STARTED")
    return <Status status={resultMarks[result] ?? "failed"} label={result || "running"} />;
  if (outcome === "SLOT_OUTCOME_MISSED") return <Status status="timed_out" label="missed" />;
  return <Status status={reason === "refused" ? "failed" : "skipped"} label={`skipped: ${reason}`} />;
}

export function PauseStatus({ schedule: { orphaned } }: { schedule: ScheduleJson }) {
  return orphaned ? <Status status="unreachable" label="needs an owner" /> : <Status status="held" label="paused" />;
}

export function timingText({ timing }: ScheduleJson): string {
  if (timing?.cron) return plainLine(`${timing.cron} (${timing.zone})`);
  return timing?.every ? `every ${durationText(timing.every)}` : `once, at ${timing?.at}`;
}
