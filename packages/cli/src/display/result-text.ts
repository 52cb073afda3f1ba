import { isJsonObject } from "@muster/base";
import type { Job, Result, ResultStatus } from "@muster/client";
import { formatDuration, resultStatuses } from "@muster/protocol";
import { plainJson, plainLine, plainText } from "@muster/text";
import { paintedDiffOf } from "./diff-text.ts";
import { taskLinesOf } from "./task-text.ts";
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
export function statusTextOf({ status, reason, exitCode, error, truncated }: Omit<Result, "job" | "agent">): string {
  const isCodeOfNote = exitCode
    ? status === "failed" || status === "succeeded"
    : exitCode === 0 && reason === "exit_code";
  const notes = [isCodeOfNote ? `, exit ${exitCode}` : "", truncated ? ", output cut short" : ""];
  return `${paint(colours[status] ?? "reset", status)}${notes.join("")}${error ? `: ${plainLine(error)}` : ""}`;
}

export function linesOf(text: string): string[] {
  return text === "" ? [] : plainText(text).replace(/\n$/, "").split("\n");
}

function valueLinesOf({ value }: Result): string[] {
  if (isJsonObject(value)) {
    const { diff, ...rest } = value;
    const drawn = paintedDiffOf(diff);
    if (drawn) return [...linesOf(plainJson(rest, 2)), ...drawn];
  }
  return value === undefined ? [] : linesOf(typeof value === "string" ? value : plainJson(value, 2));
}

/** A result as people read it. Every part is safe for a terminal. */
export interface ResultText {
  readonly status: string;
  /** The lines of the run's standard output and error. */
  readonly output: readonly string[];
  readonly errors: readonly string[];
  /** The lines that show its value, and the errors and warnings in that. */
  readonly value: readonly string[];
  readonly valueErrors: readonly string[];
}

/** All of a result. */
export function textOf(result: Result): ResultText {
  const lines = (stream: "stdout" | "stderr"): string[] =>
    linesOf(result[stream] ?? Buffer.from(result[`${stream}Base64`] ?? "", "base64").toString());
  const [output, errors] = [lines("stdout"), lines("stderr")];
  return {
    status: statusTextOf(result),
    output,
    errors,
    value: [...valueLinesOf(result), ...taskLinesOf(result.tasks)],
    valueErrors: [],
  };
}

/** Every line is indented, so that no member's output can pass for another's heading. */
export function bodyOf({ output, errors, value, valueErrors }: Omit<ResultText, "status">): string {
  const mark = paint("yellow", "!");
  return [
    ...[...output, ...value].map((line) => `\n  ${line}`),
    ...[...errors, ...valueErrors].map((line) => `\n${mark} ${line}`),
  ].join("");
}

export function countsOf({ counts }: Pick<Job, "counts">): string {
  return [...resultStatuses, "running" as const, "waiting" as const]
    .filter((status) => counts[status] > 0)
    .map((status) => `${counts[status]} ${status}`)
    .join(", ");
}

const stopTexts = {
  cancelled: "cancelled",
  too_many_failures: "stopped after too many failures",
  canary_failed: "stopped, as a canary did not succeed",
} as const satisfies Record<NonNullable<Job["stopped"]>, string>;

export function summaryOf(job: Job): string {
  const took = job.finishedAt ? ` in ${formatDuration(Date.parse(job.finishedAt) - Date.parse(job.createdAt))}` : "";
  const stopped = job.stopped ? `; ${stopTexts[job.stopped]}` : job.paused ? "; paused" : "";
  const changed = job.changed ? `, ${job.changed} changed` : "";
  return `${countsOf(job)}${changed}${took}${stopped} (job ${job.id})`;
}
