import type { RunStatus } from "./generated/index.ts";

/** The ways in which a run ends. */
export const resultStatuses = [
  "succeeded",
  "failed",
  "timed_out",
  "cancelled",
  "unreachable",
  "skipped",
  "lost",
] as const;

export type ResultStatus = (typeof resultStatuses)[number];

/** Where a run stands, as the word that users read and stores keep. */
export type StatusWord = "queued" | "held" | "sent" | "running" | ResultStatus;

export function toRunStatus(word: StatusWord): RunStatus {
  return `RUN_STATUS_${word.toUpperCase() as Uppercase<StatusWord>}`;
}

export function fromRunStatus(status: RunStatus): StatusWord {
  // A status from a later release arrives as a number.
  return String(status).replace("RUN_STATUS_", "").toLowerCase() as StatusWord;
}
