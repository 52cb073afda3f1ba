import { excerpt, formatBytes, formatDuration, limits, messageOf, type ResultStatus } from "@muster/protocol";
import { ContextAway, ContextLost } from "../contexts/place.ts";
import type { Returned } from "../functions/function.ts";

/** How a run ended, as the journal keeps it. */
export interface Outcome {
  readonly status: ResultStatus;
  readonly exitCode?: number | undefined;
  readonly valueJson?: string | undefined;
  readonly error?: string | undefined;
  readonly durationMs?: number | undefined;
  readonly truncated?: boolean | undefined;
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

export function outcomeOfError(error: unknown): Outcome {
  return { status: statusOf(error), error: excerpt(messageOf(error), limits.errorLength) };
}

function statusOf(error: unknown): ResultStatus {
  if (error instanceof ContextLost) return "lost";
  if (error instanceof ContextAway) return "unreachable";
  return error instanceof Stop ? error.status : "failed";
}

/** `asked` is why the run was told to stop, if it was. One that ended by itself all the same keeps its own result. */
export function outcomeOf(returned: Returned, timeoutMs: number | undefined, asked: unknown): Outcome {
  if ("value" in returned) {
    const valueJson = JSON.stringify(returned.value);
    if (Buffer.byteLength(valueJson) <= limits.valueBytes) return { status: "succeeded", valueJson };
    return { status: "failed", error: `the function's value is over the limit of ${formatBytes(limits.valueBytes)}` };
  }
  const { code: exitCode, stopped, error, truncated, durationMs } = returned.exit;
  const common = { exitCode, truncated, durationMs };
  if (stopped === "timeout") return { ...common, ...outcomeOfError(Stop.timedOut(timeoutMs ?? 0)) };
  if (stopped === "request") return { ...common, ...outcomeOfError(asked ?? Stop.cancelled()) };
  return { ...common, status: exitCode === 0 && !error ? "succeeded" : "failed", error };
}
