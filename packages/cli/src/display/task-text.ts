import type { Task } from "@muster/client";
import { plainLine, plainText } from "@muster/text";
import { paint } from "./terminal.ts";

const colours = {
  ok: "green",
  changed: "yellow",
  skipped: "cyan",
  failed: "red",
  ignored: "magenta",
  rescued: "magenta",
  unreachable: "red",
} as const satisfies Record<Task["outcome"], string>;

/** A line for each task of a play, and under a failed one its message. */
export function taskLinesOf(tasks: readonly Task[] = []): string[] {
  return tasks.flatMap(({ name, action, outcome, message }) => [
    `${paint(colours[outcome] ?? "reset", outcome)}: ${plainLine(name || action)}`,
    ...(message ? plainText(message).trimEnd().split("\n") : []).map((line) => `  ${line}`),
  ]);
}
