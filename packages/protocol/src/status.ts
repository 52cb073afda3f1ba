import { quote } from "@muster/base";
import { invalid } from "./error.ts";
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

export const statusWords: readonly StatusWord[] = ["queued", "held", "sent", "running", ...resultStatuses];

/** Refuses a word, or a value from a request, that is not one of the `allowed` statuses. */
export function checkStatus<Word extends StatusWord>(word: unknown, allowed: readonly Word[]): Word {
  const known = allowed.find((each) => each === word);
  if (known === undefined) throw invalid(`${quote(String(word))} is not one of the statuses ${allowed.join(", ")}`);
  return known;
}
