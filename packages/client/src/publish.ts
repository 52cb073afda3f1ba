import { randomUUID } from "node:crypto";
import { messageOf } from "@muster/base";
import {
  addedOptionsOf,
  hasCode,
  hasReason,
  MusterError,
  meshTooOld,
  type RunRequestInit,
  type RunResponse,
} from "@muster/protocol";
import { type CallOptions, unaryTimeoutMs } from "@muster/transport";
import type { Connection } from "./connection.ts";
import { type Selected, toSelected } from "./selection.ts";

/** Hooks into every job that is published through `mesh.governedBy`. */
export interface Governor {
  /** Gives a request id to a job that has none. It is called synchronously, and so in the program's order. */
  requestIdFor(target: string, name: string): string;
  readonly annotations: Readonly<Record<string, string>>;
  /** Called if that request id belongs to a job with other arguments. The caller then gets that job. */
  onMismatch(jobId: string): void;
  onPublish(stored: Promise<{ readonly jobId: string }>): void;
}

export interface Published extends Partial<Selected> {
  readonly jobId: string;
  readonly grantId?: string;
  /** Hands the stream of the `Run` call to the first watcher, if that asks in the same turn of the event loop. */
  takeStream?(): AsyncIterable<RunResponse> | undefined;
}

/** Publishes with `Run`, since most callers go on to watch the job, and then need no second call. */
export async function publishAndWatch(
  connection: Connection,
  request: RunRequestInit,
  options: CallOptions,
): Promise<Published> {
  const over = new AbortController();
  const close = (): void => over.abort(options.signal?.reason);
  const timer = setTimeout(
    () => over.abort(new MusterError("UNAVAILABLE", "cannot reach the mesh: it did not answer in time")),
    unaryTimeoutMs,
  );
  const release = (): void => options.signal?.removeEventListener("abort", close);
  options.signal?.throwIfAborted();
  options.signal?.addEventListener("abort", close);
  const responses = connection.publisher.Run(request, { ...options, signal: over.signal });
  let first: RunResponse | undefined;
  try {
    first = (await responses.next()).value ?? undefined;
    if (!first?.job) throw new MusterError("INTERNAL", "the mesh answered without the job");
  } catch (error) {
    release();
    return explainRefusal(connection, request, error);
  } finally {
    clearTimeout(timer);
  }

  async function* stream(opening: RunResponse): AsyncGenerator<RunResponse> {
    try {
      yield opening;
      yield* responses;
    } finally {
      await drop();
    }
  }
  const drop = (): Promise<unknown> => responses.return().finally(release);
  let untaken: AsyncIterable<RunResponse> | undefined = stream(first);
  const takeStream = (): typeof untaken => {
    const taken = untaken;
    untaken = undefined;
    return taken;
  };
  setImmediate(() => takeStream() && drop());
  return { jobId: first.job.id, grantId: first.job.grantId, ...toSelected(first), takeStream };
}

/** Makes a call that stores a job or an execution, as often as it takes, under one request id. */
export async function publishOnce<Stored>(
  connection: Connection,
  givenId: string | undefined,
  call: (requestId: string, options: CallOptions) => Promise<Stored>,
  what: "job" | "execution" = "job",
): Promise<Stored> {
  const requestId = givenId || randomUUID();
  let inDoubt = false;
  try {
    return await connection.repeat((options) =>
      call(requestId, options).catch((error: unknown) => {
        inDoubt ||= hasCode(error, "UNAVAILABLE") && !hasReason(error, "not_sent");
        throw error;
      }),
    );
  } catch (cause) {
    // An older replica's refusal says nothing of what an earlier attempt did at a newer one.
    if (!inDoubt || !(hasCode(cause, "UNAVAILABLE") || hasReason(cause, "mesh_too_old"))) throw cause;
    const advice = `in case the ${what} was stored, try again with the request id ${requestId}`;
    throw new MusterError("UNAVAILABLE", `${messageOf(cause)}; ${advice}`, { cause, details: { requestId } });
  }
}

/**
 * A publisher of the first release does not see a request's `spec`, and so complains that the job has no function. This
 * turns that into an error that names the option.
 */
export async function explainRefusal(connection: Connection, { spec }: RunRequestInit, error: unknown): Promise<never> {
  if (spec && hasCode(error, "INVALID_ARGUMENT")) {
    const answer = await connection.jobs.ListJobs({ pageSize: 1 }, connection.options).catch(() => undefined);
    if (answer?.apiLevel === 0) throw meshTooOld(`the option ${addedOptionsOf(spec)[0]}`, error);
  }
  throw error;
}
