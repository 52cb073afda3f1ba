import type { ResultReason } from "./generated/index.ts";
import type { ResultStatus } from "./status.ts";

type WordOf<Name> = Name extends `RESULT_REASON_${infer Word}` ? Lowercase<Word> : never;

/** Why a run did not succeed, as the word that users read and stores keep. ResultReason in job.proto explains each. */
export type Reason = Exclude<WordOf<ResultReason>, "unspecified">;

export function toResultReason(reason: Reason | undefined): ResultReason {
  return `RESULT_REASON_${(reason ?? "unspecified").toUpperCase() as Uppercase<Reason>}`;
}

export function fromResultReason(reason: ResultReason | number | undefined): Reason | undefined {
  // A value from a later release arrives as a number.
  if (typeof reason === "number") return "unknown";
  if (reason === undefined || reason === "RESULT_REASON_UNSPECIFIED") return undefined;
  return reason.replace("RESULT_REASON_", "").toLowerCase() as Reason;
}

/** The reason for a result that came with none, because an agent or a service of the first release handled it. */
export function inferReason(status: ResultStatus, exitCode: number | undefined): Reason | undefined {
  switch (status) {
    case "succeeded":
      return undefined;
    case "timed_out":
      return "timeout";
    case "cancelled":
      return "cancelled";
    case "unreachable":
      return "member_away";
    default:
      return status === "failed" && exitCode ? "exit_code" : "unknown";
  }
}
