import { statSync } from "node:fs";
import { formatBytes } from "@muster/base";
import { invalid, type MusterError } from "./error.ts";
import { readTextFile } from "./input-files.ts";
import { limits } from "./limits.ts";

export function readRunbookFile(path: string): string {
  // UTF-16 takes twice the room.
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > 2 * limits.runbookBytes) {
    throw invalid(`cannot read ${path}: a runbook may have at most ${formatBytes(limits.runbookBytes)}`);
  }
  return readTextFile(path);
}

/** The message has a line for each problem. */
export function runbookProblems(path: string, problems: readonly { line: number; message: string }[]): MusterError {
  const lines = problems.map(({ line, message }) => `${path}, line ${line}: ${message}`);
  return invalid(
    lines.length === 1 ? lines.join() : [`the runbook has ${lines.length} problems`, ...lines].join("\n  "),
  );
}
