import { messageOf, quote } from "@muster/base";
import { formatDuration, invalid, limits, type Timing as TimingMessage, toMs } from "@muster/protocol";
import { Cron } from "croner";
import { instantOf, offsetMs } from "./zone.ts";

/** When a schedule's slots are. Times are Unix milliseconds. */
export type Timing =
  | { readonly cron: string; readonly zone: string }
  | { readonly everyMs: number; readonly from: number }
  | { readonly at: number };

const shortestMs = 1000;
const longestMs = 366 * 86_400_000;
const latest = Date.UTC(9999, 0);

/** Checks a timing as the API has it. An interval counts from `now`. */
export function timingOf(given: Partial<TimingMessage> | null, now: number): Timing {
  const { cron, every, at, zone } = given ?? {};
  if (zone && cron === undefined) throw invalid("a zone goes only with a cron expression");
  if (cron !== undefined) {
    const timing = { cron: cron.trim().split(/\s+/).join(" "), zone: zone || "UTC" };
    if (nextSlot(timing, now) === undefined) throw invalid(`the cron expression ${quote(cron)} is never due`);
    return timing;
  }
  if (at) {
    if (!(toMs(at) >= 0 && toMs(at) <= latest)) throw invalid("the time must lie between 1970 and 9999");
    return { at: Math.round(toMs(at)) };
  }
  if (!every) throw invalid("a schedule needs a cron expression, an interval or a time");
  const everyMs = Math.round(toMs(every));
  if (everyMs < shortestMs || everyMs > longestMs)
    throw invalid(`the interval must be from ${formatDuration(shortestMs)} to ${formatDuration(longestMs)}`);
  return { everyMs, from: now - (now % 1000) };
}

/** The first slot that is later than `after`. */
export function nextSlot(timing: Timing, after: number): number | undefined {
  if ("at" in timing) return timing.at > after ? timing.at : undefined;
  if ("everyMs" in timing) {
    const { from, everyMs } = timing;
    return from + Math.max(1, Math.floor((after - from) / everyMs) + 1) * everyMs;
  }
  // croner is asked only about the calendar. Left to apply the zone, it drops a day on which two slots lie in the gap,
  // and repeats an hour for some expressions.
  const calendar = calendarOf(timing.cron);
  for (let local: number | undefined = after + offsetMs(timing.zone, after); ; ) {
    local = calendar.nextRun(new Date(local))?.getTime();
    if (local === undefined) return undefined;
    const instant = instantOf(timing.zone, local);
    if (instant > after) return instant;
  }
}

export function nextSlots(timing: Timing, after: number, count: number): number[] {
  if (count > limits.pageSize) throw invalid(`that is ${count} slots, and the limit is ${limits.pageSize}`);
  if (!(after >= 0 && after <= latest)) throw invalid("the time must lie between 1970 and 9999");
  const slots: number[] = [];
  while (slots.length < count) {
    const slot = nextSlot(timing, slots.at(-1) ?? after);
    if (slot === undefined) break;
    slots.push(slot);
  }
  return slots;
}

function calendarOf(cron: string): Cron {
  const refusal = (why: string): Error => invalid(`${quote(cron)} is not a cron expression: ${why}`);
  // croner would take six or seven fields too, and a date.
  if (cron.length > limits.nameLength || !/^(@[a-z]+|([^\s:]+ ){4}[^\s:]+)$/i.test(cron)) {
    throw refusal('it needs five fields, for the minute, hour, day, month and weekday, as in "30 2 * * MON-FRI"');
  }
  try {
    // As in cron, a day and a weekday are alternatives unless one of them begins with a star.
    const [, , day, , weekday] = cron.split(" ");
    const domAndDow = [day, weekday].some((field) => field?.startsWith("*"));
    return new Cron(cron, { utcOffset: 0, mode: "5-part", domAndDow });
  } catch (error) {
    throw refusal(messageOf(error).replace("CronPattern: ", ""));
  }
}
