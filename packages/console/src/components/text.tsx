import type { Json } from "@muster/base";
import { formatDuration, type ScopeJson } from "@muster/protocol";
import { plainJson, plainLine } from "@muster/text";

/** An enum's value as a word: "timed_out" for RUN_STATUS_TIMED_OUT. */
export function wordOf(value: string): string {
  return String(value)
    .replace(/^(ROLE|RUN_STATUS|JOB_STATE|RESULT_REASON|TASK_OUTCOME|SIGN_IN_METHOD|TOKEN_KIND|ROLLOUT_ORDER)_/, "")
    .toLowerCase();
}

const numbers = new Intl.NumberFormat("en");

export const formatCount = (count: number): string => numbers.format(count);

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A Duration in JSON is seconds with an "s" after them. */
export const durationText = (duration: string | undefined): string =>
  duration ? formatDuration(1000 * Number.parseFloat(duration)) : "";

/** Empty until it has finished. */
export const tookText = (createdAt = "", finishedAt = ""): string =>
  finishedAt && formatDuration(Math.max(0, Date.parse(finishedAt) - Date.parse(createdAt)));

/** A fact or a value on one line. */
export function valueText(value: Json | undefined): string {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return plainLine(value.join(", "));
  return typeof value === "string" ? plainLine(value) : value === undefined ? "" : plainJson(value);
}

export function scopeText(scope: ScopeJson | undefined): string {
  const { target = "", functions = [], env = [], users = [], runbooks = [] } = scope ?? {};
  const parts = {
    on: target,
    calls: functions.join(", "),
    sets: env.join(", "),
    as: users.join(", "),
    "starts the runbooks": runbooks.join(", "),
  };
  return Object.entries(parts)
    .flatMap(([verb, what]) => (what ? `${verb} ${what}` : []))
    .join("; ");
}

/** Made on first use, since that takes a browser 50 ms. */
let formats: Record<"date" | "time", Intl.DateTimeFormat> | undefined;

/** In the reader's zone, and without the date if that is today's. */
export function Time({ value }: { value: string | undefined }) {
  if (value === undefined) return null;
  formats ??= {
    date: new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }),
    time: new Intl.DateTimeFormat(undefined, { timeStyle: "medium" }),
  };
  const date = new Date(value);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={value} title={value}>
      {formats[isToday ? "time" : "date"].format(date)}
    </time>
  );
}

export function Labels({ pairs }: { pairs: Readonly<Record<string, string>> }) {
  return (
    <span className="labels">
      {Object.keys(pairs)
        .sort()
        .map((key) => (
          <span key={key} className="label">
            {key}=<b>{plainLine(pairs[key] ?? "")}</b>
          </span>
        ))}
    </span>
  );
}
