import { randomUUID } from "node:crypto";
import { type JsonObject, messageOf } from "@muster/base";
import {
  checkArgumentDepth,
  checkArgumentSize,
  checkTargetLength,
  fromMs,
  hasCode,
  invalid,
  MusterError,
  type OptionNames,
  type PublishRequestInit,
  type RolloutInit,
  type RunRequestInit,
  type RunResponse,
  toStruct,
  type WatchJobResponse,
} from "@muster/protocol";
import { type CallOptions, unaryTimeoutMs, wasNeverSent } from "@muster/transport";
import type { Connection } from "./connection.ts";

export interface RunOptions {
  /** Positional arguments. They are never split or interpreted. */
  readonly args?: readonly string[] | undefined;
  /** Named arguments. */
  readonly kwargs?: JsonObject | undefined;
  /** The limit on each run, from its start. Default: none. */
  readonly timeoutMs?: number | undefined;
  /** Run as this user, with its groups, its home and a clean environment. */
  readonly user?: string | undefined;
  readonly cwd?: string | undefined;
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** Each member waits a random time up to this before it starts. */
  readonly splayMs?: number | undefined;
  /** Keep the run this long for a member that is away. Default: such a member is `unreachable`. */
  readonly waitOnlineMs?: number | undefined;
  /** Run on so many members at a time, or on a share such as `"10%"`. */
  readonly batch?: number | `${number}%` | undefined;
  /** With `batch`: stop for good once more than this many have failed, timed out or been lost. Default: 0. */
  readonly maxFailures?: number | undefined;
  /** Keep arguments and output from everyone else, and erase them soon after the job ends. */
  readonly sensitive?: boolean | undefined;
  /** Say what would change, and change nothing. A function that cannot do so runs nothing, and fails. */
  readonly check?: boolean | undefined;
  /** Have a module put in its value how things differ before and after. */
  readonly diff?: boolean | undefined;
  /** What the job is for. Listings show it, even for a sensitive job. */
  readonly title?: string | undefined;
  /** For reactors and people to tell jobs apart by. They are not secret. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly annotations?: Readonly<Record<string, string>> | undefined;
  /** With the same id again, you get the same job and nothing runs twice. Default: a random one. */
  readonly requestId?: string | undefined;
  /** A W3C trace context for this job, in place of the connection's. */
  readonly traceparent?: string | undefined;
  /** Hashes from `upload`, which the job's members may fetch. */
  readonly files?: readonly string[] | undefined;
}

/** Those that every job has, whatever it calls. */
export const jobOptions: OptionNames<Omit<RunOptions, "args" | "kwargs" | "files">> = {
  timeoutMs: true,
  user: true,
  cwd: true,
  env: true,
  splayMs: true,
  waitOnlineMs: true,
  batch: true,
  maxFailures: true,
  sensitive: true,
  check: true,
  diff: true,
  title: true,
  labels: true,
  annotations: true,
  requestId: true,
  traceparent: true,
};

export const runOptions: OptionNames<RunOptions> = { args: true, kwargs: true, files: true, ...jobOptions };

/** Has a say in every job that is published through `mesh.governedBy`. */
export interface Governor {
  /** For a job that has none. Called as the job is asked for, so in the program's order. */
  requestIdFor(target: string, name: string): string;
  readonly annotations: Readonly<Record<string, string>>;
  /** Told that such an id belongs to a job with other arguments. That job then stands for this one. */
  onMismatch(jobId: string): void;
  onPublish(stored: Promise<{ readonly jobId: string }>): void;
}

export interface Published {
  readonly jobId: string;
  readonly unknownIds?: readonly string[];
  /** Gives the stream that published it, from its start, to a watcher who asks at once. */
  takeStream?(): AsyncIterable<WatchJobResponse> | undefined;
}

/** Publishes with `Run`, so that the usual caller, who goes on to watch, needs no second call. */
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
    throw error;
  } finally {
    clearTimeout(timer);
  }

  async function* stream(opening: RunResponse): AsyncGenerator<WatchJobResponse> {
    try {
      yield opening;
      yield* responses;
    } finally {
      await drop();
    }
  }
  const drop = (): Promise<unknown> => responses.return().finally(release);
  let untaken: AsyncIterable<WatchJobResponse> | undefined = stream(first);
  const takeStream = (): typeof untaken => {
    const taken = untaken;
    untaken = undefined;
    return taken;
  };
  setImmediate(() => takeStream() && drop());
  return { jobId: first.job.id, unknownIds: first.unknownIds, takeStream };
}

const maxCount = 2 ** 32 - 1;

/** Protobuf would drop or bend a wrong option without a word, and a job must not run other than it was meant. */
export function toRequest(target: string, name: string, options: RunOptions): PublishRequestInit {
  const { args = [], kwargs = {}, timeoutMs, cwd, env, splayMs, waitOnlineMs, batch, maxFailures } = options;
  const { user, sensitive, check, diff, title, labels, annotations, requestId, files = [] } = options;
  if (!Array.isArray(args) || args.some((arg) => typeof arg !== "string"))
    throw invalid("args must be a list of strings");
  for (const [option, ms] of Object.entries({ timeoutMs, splayMs, waitOnlineMs })) {
    if (ms !== undefined && !Number.isFinite(ms)) throw invalid(`${option} must be a number of milliseconds`);
  }
  // On the wire it would mean "as the agent", who is usually root.
  if (user === "") throw invalid("the user's name is empty");
  for (const [what, text] of Object.entries({ user, cwd, requestId, title }))
    if (text !== undefined) checkText(what, text);
  for (const [key, value] of Object.entries(env ?? {})) checkText(`the variable ${key}`, value);
  for (const [key, value] of Object.entries({ ...labels, ...annotations })) checkText(`the value of ${key}`, value);
  checkText("the function", name);
  checkTargetLength(target);
  checkArgumentDepth(kwargs);
  const request = {
    target,
    function: name,
    args: args.map((arg) => arg.toWellFormed()),
    kwargs: toStruct(kwargs),
    user,
    cwd,
    env,
    timeout: fromMs(timeoutMs),
    splay: fromMs(splayMs),
    waitOnline: fromMs(waitOnlineMs),
    rollout: toRollout(batch, maxFailures),
    sensitive,
    check,
    diff,
    title: title?.toWellFormed(),
    labels,
    annotations,
    requestId,
    files: [...files],
  };
  checkArgumentSize(request);
  return request;
}

/** Values to set, and `null` for each key to remove. */
export type PairChanges = Readonly<Record<string, string | null>>;

export function toEdit(what: string, changes: PairChanges): { set: Record<string, string>; remove: string[] } {
  const entries = Object.entries(changes);
  for (const [key, value] of entries) if (value !== null) checkText(`the ${what} ${key}`, value);
  return {
    set: Object.fromEntries(entries.flatMap(([key, value]) => (value === null ? [] : [[key, value.toWellFormed()]]))),
    remove: entries.flatMap(([key, value]) => (value === null ? key : [])),
  };
}

/** Protobuf would send `undefined` as the word, which is no value to put in `rm -rf /srv/$APP`. */
export function checkText(what: string, value: unknown): void {
  if (typeof value !== "string")
    throw invalid(`${what} must be a string, and is ${value === null ? "null" : typeof value}`);
}

function toRollout(batch: RunOptions["batch"], maxFailures: number | undefined): RolloutInit | null {
  if (batch === undefined) {
    if (maxFailures !== undefined)
      throw invalid("a limit on failures needs a batch size, for all runs start at once without one");
    return null;
  }
  const isCount = (value: unknown): boolean =>
    Number.isInteger(value) && Number(value) >= 0 && Number(value) <= maxCount;
  if (!isCount(maxFailures ?? 0)) throw invalid("the limit on failures must be a whole number");
  if (typeof batch === "string" && /^\d*\.?\d+%$/.test(batch))
    return { batchPercent: Number.parseFloat(batch), maxFailures };
  if (!isCount(batch)) throw invalid('the batch must be a whole number, or a share such as "10%"');
  return { batch: Number(batch), maxFailures };
}

/** Makes a call that publishes a job, as often as it takes, under one request id. */
export async function publishOnce(
  connection: Connection,
  givenId: string | undefined,
  call: (requestId: string, options: CallOptions) => Promise<Published>,
): Promise<Published> {
  const requestId = givenId || randomUUID();
  let inDoubt = false;
  try {
    return await connection.repeat((options) =>
      call(requestId, options).catch((error: unknown) => {
        inDoubt ||= hasCode(error, "UNAVAILABLE") && !wasNeverSent(error);
        throw error;
      }),
    );
  } catch (cause) {
    if (!inDoubt || !hasCode(cause, "UNAVAILABLE")) throw cause;
    const advice = `in case the job was stored, try again with the request id ${requestId}`;
    throw new MusterError("UNAVAILABLE", `${messageOf(cause)}; ${advice}`, { cause });
  }
}
