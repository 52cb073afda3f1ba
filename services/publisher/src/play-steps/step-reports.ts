import { excerpt, isDeeperThan, Notifier } from "@muster/base";
import {
  type AckInit,
  fromMs,
  type JobEventInit,
  limits,
  type MusterError,
  type Outcome,
  type Report,
  type RunResultInit,
} from "@muster/protocol";

const streams = ["stdout", "stderr"] as const;
/** For a caller that reads slowly. The rest waits on the agent's disk. */
const maxUnreadBytes = 1024 * 1024;

/**
 * Turns an agent's reports about one step into events for one caller. It answers each report at once, so that no caller
 * can hold up the agent's other runs.
 */
export class StepReports {
  /** Has the agent report again, after it was told to stop. */
  readonly inquire: () => void;
  readonly #ifNotStarted: RunResultInit;
  readonly #notifier = new Notifier();
  readonly #offsets = { stdout: 0, stderr: 0 };
  #unread: JobEventInit[] = [];
  #unreadBytes = 0;
  #hasResult = false;
  #failure: MusterError | undefined;

  constructor(ifNotStarted: RunResultInit, inquire: () => void) {
    this.#ifNotStarted = ifNotStarted;
    this.inquire = inquire;
  }

  take(report: Report): AckInit {
    const isWanted = (): boolean => !this.#hasResult && this.#unreadBytes < maxUnreadBytes;
    if (isWanted()) {
      const isWhole = streams.map((stream) => this.#append(stream, report[`${stream}Offset`], report[stream]));
      if (report.notStarted) this.#end(this.#ifNotStarted);
      else if (report.outcome && !isWhole.includes(false)) this.#end(resultOf(report.outcome, report.startedAtMs));
    }
    const { stdout: stdoutOffset, stderr: stderrOffset } = this.#offsets;
    return { jobId: report.jobId, stdoutOffset, stderrOffset, done: !isWanted() };
  }

  fail(error: MusterError): void {
    this.#failure = error;
    this.#notifier.notify();
  }

  /** Ends with the result. */
  async *events(signal: AbortSignal): AsyncGenerator<JobEventInit[]> {
    for (;;) {
      while (this.#unread.length === 0) {
        if (this.#failure) throw this.#failure;
        await this.#notifier.wait(signal);
      }
      const [events, isLast, wasFull] = [this.#unread, this.#hasResult, this.#unreadBytes >= maxUnreadBytes];
      [this.#unread, this.#unreadBytes] = [[], 0];
      if (wasFull && !isLast) this.inquire();
      yield events;
      if (isLast) return;
    }
  }

  /** Returns false if the piece does not fit on to what has come. The ack then tells the agent where to go on. */
  #append(stream: (typeof streams)[number], offset: number, data: Buffer): boolean {
    const taken = this.#offsets[stream];
    if (offset + data.length <= taken) return true;
    if (offset !== taken) return false;
    this.#offsets[stream] += data.length;
    if (offset >= limits.runOutputBytes) return true;
    // Each event has a cost, however little it holds.
    this.#unreadBytes += data.length + 200;
    this.#add({ output: { [`${stream}Bytes`]: data, offset } });
    return true;
  }

  #end(result: RunResultInit): void {
    this.#hasResult = true;
    this.#add({ result });
  }

  #add(event: JobEventInit): void {
    this.#unread.push(event);
    this.#notifier.notify();
  }
}

/** A member may send anything. The caller gets only what a job's result could have held. */
function resultOf({ status, durationMs, valueJson, error, ...rest }: Outcome, startedAtMs: number): RunResultInit {
  const isReportable = /_(SUCCEEDED|FAILED|TIMED_OUT|CANCELLED|LOST)$/.test(status);
  if (!isReportable || !isValue(valueJson)) {
    return {
      status: "RUN_STATUS_FAILED",
      reason: "RESULT_REASON_INVALID_REPORT",
      error: "the agent's report is malformed",
    };
  }
  const plausible = (ms: number | undefined) => (ms !== undefined && ms >= 0 && ms <= 1e13 ? fromMs(ms) : undefined);
  return {
    ...rest,
    status,
    valueJson: valueJson || undefined,
    error: excerpt(error, limits.errorLength),
    startedAt: plausible(startedAtMs || undefined),
    duration: plausible(durationMs),
  };
}

function isValue(json: string): boolean {
  try {
    return Buffer.byteLength(json) <= limits.valueBytes && !isDeeperThan(JSON.parse(json || "null"), limits.valueDepth);
  } catch {
    return false;
  }
}
