import { parseDuration } from "@muster/protocol";
import { type Command, InvalidArgumentError } from "commander";

const timePattern = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d))?$/i;

/** Reads `12h` as that long ago, a date as its midnight in UTC, or an RFC 3339 time. */
export function parseWhen(text: string, nowMs = Date.now()): Date {
  return readTime(text, (ms) => nowMs - ms, "a time ago such as 12h");
}

/** As `parseWhen`, but `12h` is that long from now. */
export function parseTime(text: string, nowMs = Date.now()): Date {
  return readTime(text, (ms) => nowMs + ms, "a time from now such as 2h");
}

function readTime(text: string, fromDuration: (ms: number) => number, durationForm: string): Date {
  const [, day, time = "00:00", zone = "Z"] = timePattern.exec(text) ?? [];
  try {
    if (day === undefined) return new Date(Math.max(0, fromDuration(parseDuration(text))));
    // Date takes the 30th of February for a day in March.
    const isReal = new Date(day).toISOString().startsWith(day);
    const ms = Date.parse(`${day}T${time}${zone.toUpperCase()}`);
    if (isReal && !Number.isNaN(ms)) return new Date(Math.max(0, ms));
  } catch {}
  throw new InvalidArgumentError(
    `It must be ${durationForm}, a date such as 2026-03-01, or a time such as 2026-03-01T22:00:00Z.`,
  );
}

export function withTimeSpan(command: Command): Command {
  const asWhen = (text: string): Date => parseWhen(text);
  return command
    .option("--since <when>", "only from this time on: 12h for that long ago, a date in UTC, or RFC 3339", asWhen)
    .option("--until <when>", "only before this time", asWhen);
}
