import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";

const dayMs = 86_400_000;

/** By zone in lower case. There are only some hundreds of zones, and a format is slow to make. */
const formats = new Map<string, Intl.DateTimeFormat>();

function formatOf(zone: string): Intl.DateTimeFormat {
  const refusal = (): Error => invalid(`${quote(zone)} is not a time zone: write one such as Europe/Berlin or UTC`);
  // Intl takes abbreviations too, and would read BST as the time of Bangladesh.
  if (!/\/|^(utc|gmt)$/i.test(zone)) throw refusal();
  try {
    const format =
      formats.get(zone.toLowerCase()) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
    formats.set(zone.toLowerCase(), format);
    return format;
  } catch {
    throw refusal();
  }
}

/** How far the zone's clocks are ahead of UTC at this instant. Throws if there is no such zone. */
export function offsetMs(zone: string, instant: number): number {
  if (zone === "UTC") return 0;
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(formatOf(zone).format(instant)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/**
 * The first instant at which the zone's clocks show this time or a later one. `local` is that time as if it were UTC.
 * So a time that occurs twice is its first occurrence, and one that does not exist is the end of its gap.
 */
export function instantOf(zone: string, local: number): number {
  const offsets = [offsetMs(zone, local - dayMs), offsetMs(zone, local + dayMs)];
  let [early, late] = [local - Math.max(...offsets), local - Math.min(...offsets)];
  const hasCome = (instant: number): boolean => instant + offsetMs(zone, instant) >= local;
  if (hasCome(early)) return early;
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (hasCome(middle)) late = middle;
    else early = middle;
  }
  return late;
}
