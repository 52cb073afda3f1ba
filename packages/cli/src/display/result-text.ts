import { isJsonObject } from "@muster/base";
import type { Job, Result, ResultStatus } from "@muster/client";
import { formatDuration, resultStatuses } from "@muster/protocol";
import { diffLinesOf } from "./diff-text.ts";
import { plainJson, plainLine, plainText } from "./plain-text.ts";
import { paint } from "./terminal.ts";

const colours = {
  succeeded: "green",
  failed: "red",
  timed_out: "red",
  lost: "magenta",
  cancelled: "yellow",
  unreachable: "yellow",
  skipped: "yellow",
} as const satisfies Record<ResultStatus, string>;

/** What follows a member's id: `failed, exit 3` or `unreachable: the member is not connected`. */
export function statusTextOf({ status, exitCode, error, truncated }: Result): string {
  const notes = [exitCode && status === "failed" ? `, exit ${exitCode}` : "", truncated ? ", output cut short" : ""];
  return `${paint(colours[status] ?? "reset", status)}${notes.join("")}${error ? `: ${plainLine(error)}` : ""}`;
}

export function linesOf(text: string): string[] {
  return text === "" ? [] : plainText(text).replace(/\n$/, "").split("\n");
}

export function valueLinesOf({ value }: Result): string[] {
  if (isJsonObject(value)) {
    const { diff, ...rest } = value;
    const drawn = diffLinesOf(diff);
    if (drawn) return [...linesOf(plainJson(rest, 2)), ...drawn];
  }
  return value === undefined ? [] : linesOf(typeof value === "string" ? value : plainJson(value, 2));
}

/** Every line is indented, so that no member's output can pass for another's heading. */
export function bodyOf(result: Result): string {
  const text = (stream: "stdout" | "stderr"): string =>
    result[stream] ?? Buffer.from(result[`${stream}Base64`] ?? "", "base64").toString();
  const mark = paint("yellow", "!");
  return [
    ...[...linesOf(text("stdout")), ...valueLinesOf(result)].map((line) => `\n  ${line}`),
    ...linesOf(text("stderr")).map((line) => `\n${mark} ${line}`),
  ].join("");
}

export function countsOf({ counts }: Job): string {
  return [...resultStatuses, "running" as const, "waiting" as const]
    .filter((status) => counts[status] > 0)
    .map((status) => `${counts[status]} ${status}`)
    .join(", ");
}

export function summaryOf(job: Job): string {
  const took = job.finishedAt ? ` in ${formatDuration(Date.parse(job.finishedAt) - Date.parse(job.createdAt))}` : "";
  const stopped = job.stopped
    ? `; ${job.stopped === "cancelled" ? "cancelled" : "stopped after too many failures"}`
    : "";
  const changed = job.changed ? `, ${job.changed} changed` : "";
  return `${countsOf(job)}${changed}${took}${stopped} (job ${job.id})`;
}
