import { dueAt } from "@muster/schedule";
import type { Dependencies } from "../dependencies.ts";
import type { ScheduleUpdate, WriteOptions } from "./schedule-store.ts";

/** Every change of a schedule passes here. Returns the new revision, or 0 if somebody else has written first. */
export async function writeSchedule(
  { schedules, observer }: Dependencies,
  revision: number,
  update: ScheduleUpdate,
  options: WriteOptions = {},
): Promise<number> {
  const next = await schedules.put(revision, update, options);
  // An entry is written again when what it started has ended.
  for (const { at, outcome, startedAt, triggeredBy } of update.entries.filter(({ result }) => next > 0 && !result)) {
    observer?.slotEntered(outcome, startedAt && !triggeredBy ? startedAt - dueAt(update.record, at) : undefined);
  }
  return next;
}
