import { isUtf8 } from "node:buffer";
import type { Json } from "@muster/base";
import {
  type JobEvent as EventMessage,
  fromResultReason,
  fromRunStatus,
  fromTaskOutcome,
  fromValue,
  inferReason,
  limits,
  type OutcomeWord,
  type Reason,
  type ResultStatus,
  type RunOutput,
  type RunResult,
  type TaskResult,
  toMs,
} from "@muster/protocol";
import { compact, toIsoTime } from "./fields.ts";
import type { Job } from "./jobs.ts";

/** How one member's run ended. Fields that do not apply are absent. */
export interface Result {
  readonly job: string;
  readonly agent: string;
  /** `lost` is the only status that a second result for the same member can replace. */
  readonly status: ResultStatus;
  /** Why the run did not succeed. Decide on this, and never on the wording of `error`. */
  readonly reason?: Reason;
  /** 128 + N stands for signal N. */
  readonly exitCode?: number;
  /** Exactly what was written. If that is not UTF-8, `stdoutBase64` has it instead. */
  readonly stdout?: string;
  readonly stdoutBase64?: string;
  readonly stderr?: string;
  readonly stderrBase64?: string;
  readonly value?: Json;
  readonly error?: string;
  /** RFC 3339, by the member's clock. */
  readonly startedAt?: string;
  readonly durationMs?: number;
  /** Some output is missing, because it passed a limit or could not be kept. */
  readonly truncated?: true;
  /** In a play: the member's tasks, in the order in which they ended. */
  readonly tasks?: readonly Task[];
}

/** How one task of a play ended on one member. See TaskResult in the API. */
export interface Task {
  readonly name: string;
  readonly action: string;
  readonly outcome: OutcomeWord;
  /** Why it failed, for the play's publisher and for administrators with no scope. */
  readonly message?: string;
}

type Stream = "stdout" | "stderr";

export type JobEvent =
  /** The job as it stands: first, last, after each interruption, and when it is paused or resumed. */
  | { readonly type: "job"; readonly job: Job }
  | { readonly type: "started"; readonly agent: string }
  | {
      readonly type: "output";
      readonly agent: string;
      readonly stream: Stream;
      readonly data: Buffer;
      /** No more is kept, though the run goes on: of this stream, or if the mesh has no room, of either stream. */
      readonly truncated?: "stream_limit" | "no_room";
    }
  | { readonly type: "task"; readonly agent: string; readonly task: Task }
  | { readonly type: "result"; readonly result: Result }
  /** The mesh has gone away. The watcher waits for it, and goes on where it was. */
  | { readonly type: "interrupted"; readonly reason: string };

/** The job that some events belong to. */
type Owner = Pick<Job, "id"> & Partial<Pick<Job, "withheld" | "play">>;

interface OpenRun {
  started: boolean;
  lost: boolean;
  readonly tasks: Task[];
  readonly stdout: { chunks: Buffer[]; length: number };
  readonly stderr: { chunks: Buffer[]; length: number };
}

/**
 * Joins a run's output to its result. It also drops repeats, which a cursor alone cannot rule out:
 * a Redis that lost its last writes stores them again as new events.
 */
export class ResultAssembler {
  readonly #runs = new Map<string, OpenRun | "over">();

  take({ agent, started, output, task, result }: EventMessage, job: Owner): JobEvent | undefined {
    const run = this.#runs.get(agent) ?? {
      started: false,
      lost: false,
      tasks: [],
      stdout: { chunks: [], length: 0 },
      stderr: { chunks: [], length: 0 },
    };
    if (run === "over") return undefined;
    this.#runs.set(agent, run);

    if (started && !run.started) {
      run.started = true;
      return { type: "started", agent };
    }
    if (task) {
      const ended = toTask(task);
      run.tasks.push(ended);
      return { type: "task", agent, task: ended };
    }
    if (output) {
      const { stream, bytes } = contentOf(output);
      const data = bytes.subarray(Math.max(0, run[stream].length - output.offset));
      const wasFull = isFull(run[stream].length);
      run[stream].chunks.push(data);
      run[stream].length += data.length;
      const truncated = output.truncated ? "no_room" : !wasFull && isFull(run[stream].length) && "stream_limit";
      if (truncated) return { type: "output", agent, stream, data, truncated };
      return data.length > 0 ? { type: "output", agent, stream, data } : undefined;
    }
    if (!result || (run.lost && result.status === "RUN_STATUS_LOST")) return undefined;
    run.lost = result.status === "RUN_STATUS_LOST";
    if (!run.lost) this.#runs.set(agent, "over");
    return { type: "result", result: toResult(job, agent, run, result) };
  }
}

/** Until the run ends, an agent holds back a last character that the limit has cut: up to 3 bytes. */
function isFull(streamBytes: number): boolean {
  return streamBytes >= limits.runOutputBytes - 3;
}

function contentOf({ stdout, stderr, stdoutBytes, stderrBytes }: RunOutput): { stream: Stream; bytes: Buffer } {
  const stream = (stdout ?? stdoutBytes) === undefined ? "stderr" : "stdout";
  return { stream, bytes: stdoutBytes ?? stderrBytes ?? Buffer.from(stdout ?? stderr ?? "") };
}

function toResult(job: Owner, agent: string, run: OpenRun, result: RunResult): Result {
  const { status, reason, exitCode, ...rest } = endOf(result);
  const output = (stream: Stream): object => {
    const bytes = Buffer.concat(run[stream].chunks);
    // A process that wrote nothing has empty output. A function that is no process has none.
    if (bytes.length === 0 && (exitCode === undefined || job.withheld)) return {};
    return isUtf8(bytes) ? { [stream]: bytes.toString() } : { [`${stream}Base64`]: bytes.toString("base64") };
  };
  return compact({
    job: job.id,
    agent,
    status,
    reason,
    exitCode,
    ...output("stdout"),
    ...output("stderr"),
    value: returnedBy(result),
    ...rest,
    tasks: job.play && [...run.tasks],
  });
}

export function toTask(task: TaskResult): Task {
  return compact({ ...task, outcome: fromTaskOutcome(task.outcome), message: task.message || undefined });
}

export function returnedBy({ value, valueJson }: RunResult): Json | undefined {
  return value ? fromValue(value) : valueJson && JSON.parse(valueJson);
}

/** The fields of a result that say how the run ended. */
export function endOf(result: RunResult): Omit<Result, "job" | "agent"> {
  const { exitCode, duration } = result;
  const status = fromRunStatus(result.status) as ResultStatus;
  return compact({
    status,
    reason: fromResultReason(result.reason) ?? inferReason(status, exitCode),
    exitCode,
    error: result.error || undefined,
    startedAt: toIsoTime(result.startedAt),
    durationMs: duration ? Math.round(toMs(duration)) : undefined,
    truncated: result.truncated || undefined,
  });
}
