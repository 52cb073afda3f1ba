import { join } from "node:path";
import { type Ack, type OutcomeInit, type ReportInit, toResultReason, toRunStatus } from "@muster/protocol";
import type { Outcome } from "./outcome.ts";
import { readOutputChunk } from "./output-file.ts";
import type { Run } from "./run.ts";

const maxChunkBytes = 128 * 1024;
/** With `maxChunkBytes`, this bounds what one agent can have in the mesh's memory. */
const maxUnanswered = 8;

/** What has been sent to the mesh about one run, on the current stream. */
interface ReportState {
  stdout: number;
  stderr: number;
  unanswered: number;
  sent: "nothing" | "start" | "end";
  /** The mesh wants no more reports about the run. */
  done: boolean;
}

/**
 * Reports runs to the mesh. A run's output is read from disk only once its last report has been answered. So a slow
 * mesh costs no memory, and the output that piled up meanwhile goes in one report. Each answer says how much output the
 * mesh has, which is enough to recover from a lost or repeated report.
 */
export class Reporter {
  readonly #onDone: (run: Run) => void;
  readonly #states = new Map<Run, ReportState>();
  /** Runs that may have something to report, in the order in which they are served. */
  readonly #due = new Set<Run>();
  #send: ((report: ReportInit) => void) | undefined;
  #unanswered = 0;
  #scheduledFlush: NodeJS.Immediate | undefined;

  /** `onDone` is called when a run has ended and the mesh wants no more reports about it. */
  constructor(onDone: (run: Run) => void) {
    this.#onDone = onDone;
  }

  /** Starts over on a new stream, or with `undefined` stops sending. */
  reset(send: ((report: ReportInit) => void) | undefined): void {
    this.#send = send;
    this.#unanswered = 0;
    for (const [run, state] of this.#states) {
      Object.assign(state, { unanswered: 0, sent: "nothing", done: false });
      this.notify(run);
    }
  }

  /** Reports a run that the mesh has asked about, even if the mesh earlier wanted no more reports about it. */
  resend(run: Run): void {
    const state = this.#states.get(run);
    if (state?.done) Object.assign(state, { sent: "nothing", done: false });
    this.notify(run);
  }

  notify(run: Run): void {
    if (!this.#states.has(run))
      this.#states.set(run, { stdout: 0, stderr: 0, unanswered: 0, sent: "nothing", done: false });
    this.#due.add(run);
    // Deferred, so that a function that returns at once has its start and its end in one report.
    this.#scheduledFlush ??= setImmediate(() => this.#flush());
  }

  acknowledge(run: Run | undefined, ack: Ack): void {
    this.#unanswered = Math.max(0, this.#unanswered - 1);
    const state = run && this.#states.get(run);
    if (run && state) {
      state.unanswered = Math.max(0, state.unanswered - 1);
      if (state.unanswered === 0) {
        // If the mesh did not accept the end, the end is sent again, after the output that the mesh still lacks.
        const sent = state.sent === "end" ? "nothing" : state.sent;
        Object.assign(state, { stdout: ack.stdoutOffset, stderr: ack.stderrOffset, done: ack.done, sent });
      }
      this.#due.add(run);
    }
    this.#flush();
  }

  #flush(): void {
    clearImmediate(this.#scheduledFlush);
    this.#scheduledFlush = undefined;
    for (const run of this.#due) {
      if (this.#send === undefined || this.#unanswered >= maxUnanswered) return;
      this.#due.delete(run);
      const state = this.#states.get(run);
      if (state === undefined) continue;
      if (state.done && run.phase.name !== "running") {
        this.#states.delete(run);
        this.#onDone(run);
        continue;
      }
      const report = state.done ? undefined : nextReport(run, state);
      if (report === undefined) continue;
      state.unanswered++;
      this.#unanswered++;
      this.#send(report);
    }
  }
}

/** Returns the run's next report, if there is one that may be sent now, and records it in `state` as sent. */
function nextReport({ jobId, contextUid, sensitive, dir, phase }: Run, state: ReportState): ReportInit | undefined {
  if (phase.name === "waiting" || state.sent === "end") return undefined;
  if (phase.name === "withdrawn") {
    state.sent = "end";
    return { jobId, contextUid, sensitive, notStarted: true };
  }

  // Only the end may follow a report that is still unanswered, so that a short run costs one round trip.
  const ended = phase.name === "ended";
  if (state.unanswered > 0 && !ended) return undefined;
  const stdout = readOutputChunk(join(dir, "stdout"), state.stdout, maxChunkBytes, ended);
  const stderr = readOutputChunk(join(dir, "stderr"), state.stderr, maxChunkBytes, ended);
  const last = ended && !stdout.more && !stderr.more;
  const hasUpdate = state.sent === "nothing" || stdout.data.length + stderr.data.length > 0;
  if (!last && (state.unanswered > 0 || !hasUpdate)) return undefined;

  const sentBytes = state.stdout + stdout.data.length + state.stderr + stderr.data.length;
  state.sent = last ? "end" : "start";
  state.stdout = stdout.offset + stdout.data.length;
  state.stderr = stderr.offset + stderr.data.length;
  return {
    jobId,
    contextUid,
    sensitive,
    startedAtMs: phase.startedAtMs,
    stdoutOffset: stdout.offset,
    stdout: stdout.data,
    stderrOffset: stderr.offset,
    stderr: stderr.data,
    outcome: last ? toMessage(phase.outcome, sentBytes, stdout.failure ?? stderr.failure) : undefined,
  };
}

/** If some output cannot be read, the run still ends, and its outcome says that output is missing. */
function toMessage(
  { outputBytes = 0, ...outcome }: Outcome,
  sentBytes: number,
  readFailure: string | undefined,
): OutcomeInit {
  const message = {
    ...outcome,
    status: toRunStatus(outcome.status),
    reason: toResultReason(outcome.reason),
    truncated: outcome.truncated || sentBytes < outputBytes,
  };
  if (readFailure === undefined) return message;
  return {
    ...message,
    truncated: true,
    error: outcome.error ?? `the agent could not read all the output: ${readFailure}`,
  };
}
