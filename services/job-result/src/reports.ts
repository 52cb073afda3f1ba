import { excerpt, formatBytes, isDeeperThan, isJsonObject } from "@muster/base";
import {
  codecOf,
  fromResultReason,
  fromRunStatus,
  isJobId,
  isUid,
  limits,
  type Outcome,
  type RelayedReport,
  type ResultStatus,
} from "@muster/protocol";
import type { Blobs } from "@muster/runtime";
import type { PayloadCipher } from "./payload-cipher.ts";
import type { StoredOutcome } from "./stored.ts";

interface Piece {
  readonly offset: number;
  readonly length: number;
  readonly blob: number | undefined;
}

/** A report as lua/reports.lua takes it. */
export interface ReportInput {
  readonly uid: string;
  /** Set if the agent reports as the gateway of this context. */
  readonly context: string | undefined;
  readonly connection: number;
  readonly job: string;
  readonly sensitive: boolean;
  readonly startedAt: number | undefined;
  readonly stdout: Piece;
  readonly stderr: Piece;
  readonly notStarted: boolean | undefined;
  readonly outcome: (StoredOutcome & { readonly blob: number | undefined }) | undefined;
}

/**
 * The mesh promises that a skipped or unreachable run never ran, so an agent may not report either status for a run of
 * its own.
 */
const reportable: readonly ResultStatus[] = ["succeeded", "failed", "timed_out", "cancelled", "lost"];

/** Some centuries: a valid Timestamp, and within the 14 digits that Lua writes to JSON. */
const maxPlausibleMs = 1e13;

const outcomes = codecOf("Outcome");
const nothing = Buffer.alloc(0);

/** Makes a report safe to store and to hand to any watcher, whatever a hostile member put in it. */
export function toReportInput(
  { uid, connection, report }: RelayedReport,
  cipher: PayloadCipher,
  blobs: Blobs,
): ReportInput {
  const job = { id: report && isJobId(report.jobId) ? report.jobId : "none", sensitive: report?.sensitive ?? false };
  const store = (payload: Buffer): number | undefined => blobs.add(cipher.encrypt(job, payload));
  const piece = (offset = 0, data: Buffer = nothing): Piece => {
    const kept = data.subarray(0, limits.chunkBytes);
    return { offset, length: kept.length, blob: store(kept) };
  };
  const outcome = (reported: Outcome): ReportInput["outcome"] => {
    const { error, valueJson, ...open } = checked(reported, !!report?.contextUid && !report.startedAtMs);
    return { ...open, blob: error || valueJson ? store(outcomes.encode({ error, valueJson })) : undefined };
  };
  return {
    uid,
    context: report?.contextUid ? (isUid(report.contextUid) ? report.contextUid : "none") : undefined,
    connection,
    job: job.id,
    sensitive: job.sensitive,
    startedAt: report?.startedAtMs ? plausible(report.startedAtMs) : undefined,
    stdout: piece(report?.stdoutOffset, report?.stdout),
    stderr: piece(report?.stderrOffset, report?.stderr),
    notStarted: report?.notStarted,
    outcome: report?.outcome ? outcome(report.outcome) : undefined,
  };
}

function plausible(ms: number | undefined): number | undefined {
  return ms !== undefined && ms >= 0 && ms <= maxPlausibleMs ? ms : undefined;
}

/** `isUnstartedContextRun` allows `unreachable`, since only a gateway can know that a context was down. */
function checked(
  outcome: Outcome,
  isUnstartedContextRun: boolean,
): StoredOutcome & Pick<Outcome, "error" | "valueJson"> {
  const status = [...reportable, ...(isUnstartedContextRun ? (["unreachable"] as const) : [])].find(
    (word) => word === fromRunStatus(outcome.status),
  );
  const { fault, value } =
    status === undefined ? { fault: "a status that it may not give" } : parseValue(outcome.valueJson);
  const reason = status === "succeeded" ? undefined : fromResultReason(outcome.reason);
  return {
    status: fault === undefined && status ? status : "failed",
    agentReason: fault === undefined ? reason : "invalid_report",
    exitCode: outcome.exitCode,
    durationMs: plausible(outcome.durationMs),
    truncated: outcome.truncated || undefined,
    changed: (isJsonObject(value) && value.changed === true) || undefined,
    valueJson: fault === undefined ? outcome.valueJson : "",
    error: fault === undefined ? excerpt(outcome.error, limits.errorLength) : `the agent reported ${fault}`,
  };
}

function parseValue(valueJson: string): { readonly value?: unknown; readonly fault?: string } {
  if (Buffer.byteLength(valueJson) > limits.valueBytes)
    return { fault: `a value over the limit of ${formatBytes(limits.valueBytes)}` };
  try {
    const value: unknown = JSON.parse(valueJson || "null");
    return isDeeperThan(value, limits.valueDepth)
      ? { fault: `a value nested deeper than the limit of ${limits.valueDepth} levels` }
      : { value };
  } catch {
    return { fault: "a value that is not JSON" };
  }
}
