import { join } from "node:path";
import { type Ack, type OutcomeInit, type ReportInit, toRunStatus } from "@muster/protocol";
import type { Outcome } from "./outcome.ts";
import { readPiece } from "./output-file.ts";
import type { Run } from "./run.ts";

const pieceBytes = 128 * 1024;
/** With `pieceBytes`, this bounds what one agent can have in the mesh's memory. */
const maxUnanswered = 8;

/** What the mesh has been told of one run on the present stream. */
interface Progress {
  stdout: number;
  stderr: number;
  unanswered: number;
  told: "nothing" | "start" | "end";
  /** The mesh wants no more. */
  done: boolean;
}

/**
 * Tells the mesh about runs. Output is read from disk only when the last report has been answered,
 * so a slow mesh costs no memory, and what piled up meanwhile goes in one piece. Each answer says
 * how much the mesh has, which is all it takes to recover from a lost or repeated report.
 */
export class Reporter {
  readonly #onDone: (run: Run) => void;
  readonly #progress = new Map<Run, Progress>();
  /** Runs that may have news, in turn. */
  readonly #due = new Set<Run>();
  #send: ((report: ReportInit) => void) | undefined;
  #unanswered = 0;
  #flushing: NodeJS.Immediate | undefined;

  /** `onDone` is called when a run has ended and the mesh wants nothing more of it. */
  constructor(onDone: (run: Run) => void) {
    this.#onDone = onDone;
  }

  /** Begins anew, with a stream or without one. */
  reset(send: ((report: ReportInit) => void) | undefined): void {
    this.#send = send;
    this.#unanswered = 0;
    for (const [run, progress] of this.#progress) {
      Object.assign(progress, { unanswered: 0, told: "nothing", done: false });
      this.notify(run);
    }
  }

  /** The mesh has asked about this run, so whatever it said before, it wants to hear. */
  remind(run: Run): void {
    const progress = this.#progress.get(run);
    if (progress?.done) Object.assign(progress, { told: "nothing", done: false });
    this.notify(run);
  }

  notify(run: Run): void {
    if (!this.#progress.has(run))
      this.#progress.set(run, { stdout: 0, stderr: 0, unanswered: 0, told: "nothing", done: false });
    this.#due.add(run);
    // A function that returns at once then needs a single report.
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  acknowledge(run: Run | undefined, ack: Ack): void {
    this.#unanswered = Math.max(0, this.#unanswered - 1);
    const progress = run && this.#progress.get(run);
    if (run && progress) {
      progress.unanswered = Math.max(0, progress.unanswered - 1);
      if (progress.unanswered === 0) {
        // An end that was not taken is sent again, after the output that the mesh still lacks.
        const told = progress.told === "end" ? "nothing" : progress.told;
        Object.assign(progress, { stdout: ack.stdoutOffset, stderr: ack.stderrOffset, done: ack.done, told });
      }
      this.#due.add(run);
    }
    this.#flush();
  }

  #flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    for (const run of this.#due) {
      if (this.#send === undefined || this.#unanswered >= maxUnanswered) return;
      this.#due.delete(run);
      const progress = this.#progress.get(run);
      if (progress === undefined) continue;
      if (progress.done && run.phase.name !== "running") {
        this.#progress.delete(run);
        this.#onDone(run);
        continue;
      }
      const report = progress.done ? undefined : nextReport(run, progress);
      if (report === undefined) continue;
      progress.unanswered++;
      this.#unanswered++;
      this.#send(report);
    }
  }
}

/** Makes the run's next report, if it has news that may go now, and counts it as told. */
function nextReport({ jobId, contextUid, sensitive, dir, phase }: Run, progress: Progress): ReportInit | undefined {
  if (phase.name === "waiting" || progress.told === "end") return undefined;
  if (phase.name === "withdrawn") {
    progress.told = "end";
    return { jobId, contextUid, sensitive, notStarted: true };
  }

  // Only the end may follow a report that is still unanswered, so that a short run costs one round trip.
  const ended = phase.name === "ended";
  if (progress.unanswered > 0 && !ended) return undefined;
  const stdout = readPiece(join(dir, "stdout"), progress.stdout, pieceBytes, ended);
  const stderr = readPiece(join(dir, "stderr"), progress.stderr, pieceBytes, ended);
  const last = ended && !stdout.more && !stderr.more;
  const hasNews = progress.told === "nothing" || stdout.data.length + stderr.data.length > 0;
  if (!last && (progress.unanswered > 0 || !hasNews)) return undefined;

  const toldBytes = progress.stdout + stdout.data.length + progress.stderr + stderr.data.length;
  progress.told = last ? "end" : "start";
  progress.stdout = stdout.offset + stdout.data.length;
  progress.stderr = stderr.offset + stderr.data.length;
  return {
    jobId,
    contextUid,
    sensitive,
    startedAtMs: phase.startedAtMs,
    stdoutOffset: stdout.offset,
    stdout: stdout.data,
    stderrOffset: stderr.offset,
    stderr: stderr.data,
    outcome: last ? toMessage(phase.outcome, toldBytes, stdout.failure ?? stderr.failure) : undefined,
  };
}

/** Output that the disk will not give back must not keep the run from ending, nor go unmentioned. */
function toMessage(
  { outputBytes = 0, ...outcome }: Outcome,
  toldBytes: number,
  readFailure: string | undefined,
): OutcomeInit {
  const message = {
    ...outcome,
    status: toRunStatus(outcome.status),
    truncated: outcome.truncated || toldBytes < outputBytes,
  };
  if (readFailure === undefined) return message;
  return {
    ...message,
    truncated: true,
    error: outcome.error ?? `the agent could not read all the output: ${readFailure}`,
  };
}
