import { readFileSync, statSync } from "node:fs";
import { excerpt, formatBytes, type Json, messageOf } from "@muster/base";
import { formatDuration, inferReason, limits, type Reason, type ResultStatus } from "@muster/protocol";
import { returnedPathOf } from "../command/exit.ts";
import { HopError } from "../contexts/diagnosis.ts";
import { ContextLost } from "../contexts/wire/errors.ts";
import type { Returned } from "../functions/function.ts";
import { RunFailure } from "../run-failure.ts";
import { ExitUnknown } from "../supervisor/supervisors.ts";

/** How a run ended, as the journal keeps it. */
export interface Outcome {
  readonly status: ResultStatus;
  /** Undefined for a success, and for an outcome that the first release recorded. */
  readonly reason: Reason | undefined;
  readonly exitCode?: number | undefined;
  readonly valueJson?: string | undefined;
  readonly error?: string | undefined;
  readonly durationMs?: number | undefined;
  readonly truncated?: boolean | undefined;
  /** See Exit. */
  readonly outputBytes?: number | undefined;
}

/** The reason with which a run's signal aborts. */
export class Stop extends Error {
  readonly status: "timed_out" | "cancelled" | "failed";

  constructor(status: Stop["status"], message: string) {
    super(message);
    this.status = status;
  }

  static cancelled(): Stop {
    return new Stop("cancelled", "the job was cancelled");
  }

  static timedOut(timeoutMs: number): Stop {
    return new Stop("timed_out", `it passed its timeout of ${formatDuration(timeoutMs)}`);
  }
}

/** `fallback` is the reason for an error whose type says nothing more. */
export function outcomeOfError(error: unknown, fallback: Reason = "function_failed"): Outcome {
  return { ...classify(error, fallback), error: excerpt(messageOf(error), limits.errorLength) };
}

function classify(error: unknown, fallback: Reason): Pick<Outcome, "status" | "reason"> {
  if (error instanceof ContextLost) return { status: "lost", reason: "context_lost" };
  if (error instanceof ExitUnknown) return { status: "lost", reason: "record_lost" };
  if (error instanceof Stop) return { status: error.status, reason: reasonsToStop[error.status] };
  if (error instanceof HopError) {
    return { status: error.kind === "unreachable" ? "unreachable" : "failed", reason: error.resultReason };
  }
  return { status: "failed", reason: error instanceof RunFailure ? error.reason : fallback };
}

const reasonsToStop = { timed_out: "timeout", cancelled: "cancelled", failed: "interrupted" } as const;

/** The options of a job that say what a command's exit means. The journal keeps them for the next agent. */
export interface ExitRules {
  readonly timeoutMs?: number | undefined;
  /** Absent if the job gave none. */
  readonly okExitCodes?: readonly number[] | undefined;
}

/** If a run was told to stop but ended by itself first, it keeps its own result. */
export function outcomeOf(
  returned: Returned,
  { dir, stop }: { readonly dir: string; readonly stop: AbortController },
  { timeoutMs, okExitCodes }: ExitRules,
): Outcome {
  if ("value" in returned) return outcomeOfValue(returned.value);
  const { code: exitCode, stopped, reason, error, truncated, outputBytes, returnedBytes, durationMs } = returned.exit;
  const common = { exitCode, truncated, outputBytes, durationMs };
  if (stopped === "timeout") return { ...common, ...outcomeOfError(Stop.timedOut(timeoutMs ?? 0)) };
  if (stopped === "request") return { ...common, ...outcomeOfError(stop.signal.reason ?? Stop.cancelled()) };
  const moduleOutcome = readModuleOutcome(dir, returnedBytes);
  if (moduleOutcome) return { truncated, outputBytes, durationMs, ...moduleOutcome };
  // An error with no reason of its own only names the signal that the code stands for.
  if (okExitCodes && exitCode !== undefined && reason === undefined) {
    return okExitCodes.includes(exitCode)
      ? { ...common, status: "succeeded", reason: undefined }
      : { ...common, status: "failed", reason: "exit_code", error };
  }
  const status = exitCode === 0 && !error ? "succeeded" : "failed";
  return { ...common, status, reason: reason ?? inferReason(status, exitCode), error };
}

const tooLarge: Outcome = {
  status: "failed",
  reason: "value_too_large",
  error: `it ran, but its value is over the limit of ${formatBytes(limits.valueBytes)}`,
};

/** The exit code cannot stand in for the lost value, since a module may report a failure and exit with 0. */
const returnedIsGone: Outcome = {
  status: "lost",
  reason: "record_lost",
  error: "it ran to its end, but what it returned is no longer in the agent's folder",
};

function outcomeOfValue(value: Json | undefined): Outcome {
  const valueJson = JSON.stringify(value) ?? "";
  return Buffer.byteLength(valueJson) <= limits.valueBytes
    ? { status: "succeeded", reason: undefined, valueJson }
    : tooLarge;
}

/** Reads what a module returned, if anything. The file may come from a hostile context, so it is not trusted. */
function readModuleOutcome(dir: string, returnedBytes = 0): Outcome | undefined {
  try {
    const size = statSync(returnedPathOf(dir), { throwIfNoEntry: false })?.size ?? 0;
    if (size < returnedBytes) return returnedIsGone;
    if (size === 0) return undefined;
    if (size >= limits.runOutputBytes) return tooLarge;
    const { value, error } = JSON.parse(readFileSync(returnedPathOf(dir), "utf8"));
    const outcome = outcomeOfValue(value);
    return error === undefined ? outcome : { ...outcome, ...outcomeOfError(String(error)) };
  } catch {
    return { status: "failed", reason: "function_failed", error: "it ran, but what it returned cannot be read" };
  }
}
