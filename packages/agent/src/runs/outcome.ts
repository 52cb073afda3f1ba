import { readFileSync, statSync } from "node:fs";
import { excerpt, formatBytes, type Json, messageOf } from "@muster/base";
import { formatDuration, limits, type ResultStatus } from "@muster/protocol";
import { returnedPathOf } from "../command/exit.ts";
import { HopError } from "../contexts/diagnosis.ts";
import { ContextLost } from "../contexts/wire/errors.ts";
import type { Returned } from "../functions/function.ts";
import { ExitUnknown } from "../supervisor/supervisors.ts";

/** How a run ended, as the journal keeps it. */
export interface Outcome {
  readonly status: ResultStatus;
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

/** A run could not log in. The run's value says so, because Ansible handles this apart from other failures. */
export class LoginRefused extends Error {}

export function outcomeOfError(error: unknown): Outcome {
  const outcome = { status: statusOf(error), error: excerpt(messageOf(error), limits.errorLength) };
  return error instanceof LoginRefused ? { ...outcome, valueJson: '{"loginRefused":true}' } : outcome;
}

function statusOf(error: unknown): ResultStatus {
  if (error instanceof ContextLost || error instanceof ExitUnknown) return "lost";
  if (error instanceof HopError && error.kind === "unreachable") return "unreachable";
  return error instanceof Stop ? error.status : "failed";
}

/** If a run was told to stop but ended by itself first, it keeps its own result. */
export function outcomeOf(
  returned: Returned,
  { dir, stop }: { readonly dir: string; readonly stop: AbortController },
  timeoutMs: number | undefined,
): Outcome {
  if ("value" in returned) return outcomeOfValue(returned.value);
  const { code: exitCode, stopped, error, truncated, outputBytes, returnedBytes, durationMs } = returned.exit;
  const common = { exitCode, truncated, outputBytes, durationMs };
  if (stopped === "timeout") return { ...common, ...outcomeOfError(Stop.timedOut(timeoutMs ?? 0)) };
  if (stopped === "request") return { ...common, ...outcomeOfError(stop.signal.reason ?? Stop.cancelled()) };
  const moduleOutcome = readModuleOutcome(dir, returnedBytes);
  if (moduleOutcome) return { truncated, outputBytes, durationMs, ...moduleOutcome };
  return { ...common, status: exitCode === 0 && !error ? "succeeded" : "failed", error };
}

const tooLarge: Outcome = {
  status: "failed",
  error: `it ran, but its value is over the limit of ${formatBytes(limits.valueBytes)}`,
};

/** The exit code cannot stand in for the lost value, since a module may report a failure and exit with 0. */
const returnedIsGone: Outcome = {
  status: "lost",
  error: "it ran to its end, but what it returned is no longer in the agent's folder",
};

function outcomeOfValue(value: Json | undefined): Outcome {
  const valueJson = JSON.stringify(value) ?? "";
  return Buffer.byteLength(valueJson) <= limits.valueBytes ? { status: "succeeded", valueJson } : tooLarge;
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
    return { status: "failed", error: "it ran, but what it returned cannot be read" };
  }
}
