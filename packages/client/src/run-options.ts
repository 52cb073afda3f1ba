import type { JsonObject } from "@muster/base";
import {
  checkArgumentDepth,
  checkArgumentSize,
  checkOkExitCodes,
  checkOptions,
  checkStatus,
  checkTargetLength,
  type EarlierRunsInit,
  fromMs,
  invalid,
  type JobSpecInit,
  type OptionNames,
  type ResultStatus,
  resultStatuses,
  type StandardInput,
  toRunStatus,
  toStruct,
} from "@muster/protocol";
import { checkText } from "./fields.ts";
import { type RolloutOptions, rolloutOptions, toRollout } from "./rollout-options.ts";
import type { Input } from "./standard-input.ts";

export interface RunOptions extends RolloutOptions {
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
  /** Only those of the target's members that had a run in this job, or whose run there has one of these statuses. */
  readonly fromJob?: { readonly id: string; readonly statuses?: readonly ResultStatus[] | undefined } | undefined;
  /** The id of a play, from `mesh.plays.begin`, that this job is a step of. */
  readonly parent?: string | undefined;
  /** Keep arguments and output from everyone else, and erase them soon after the job ends. */
  readonly sensitive?: boolean | undefined;
  /** Refuse a target that names a label or a fact which no member has, except as `KEY:*`. */
  readonly strict?: boolean | undefined;
  /** Say what would change, and change nothing. A function that cannot do so runs nothing, and fails. */
  readonly check?: boolean | undefined;
  /** Ask a module to include a diff of its changes in its value. */
  readonly diff?: boolean | undefined;
  /** What the job is for. Listings show it, even for a sensitive job. */
  readonly title?: string | undefined;
  /** People and reactors tell jobs apart by these. They are not secret. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly annotations?: Readonly<Record<string, string>> | undefined;
  /** With the same id again, you get the same job and nothing runs twice. Default: a random one. */
  readonly requestId?: string | undefined;
  /** A W3C trace context for this job, in place of the connection's. */
  readonly traceparent?: string | undefined;
  /** Hashes from `upload`, which the job's members may fetch. */
  readonly files?: readonly string[] | undefined;
  /** What each run reads on its standard input. Only a function that runs a command takes it. */
  readonly stdin?: Input | undefined;
  /** The exit codes with which a run has succeeded. Default: `[0]`. */
  readonly okExitCodes?: readonly number[] | undefined;
  /** Refuse the job if it would have more than one member. */
  readonly singleMember?: boolean | undefined;
}

/** The options that every job has, whichever function it calls. */
export const jobOptions: OptionNames<Omit<RunOptions, "args" | "kwargs" | "files" | "stdin" | "okExitCodes">> = {
  timeoutMs: true,
  user: true,
  cwd: true,
  env: true,
  splayMs: true,
  waitOnlineMs: true,
  ...rolloutOptions,
  fromJob: true,
  parent: true,
  sensitive: true,
  strict: true,
  check: true,
  diff: true,
  title: true,
  labels: true,
  annotations: true,
  singleMember: true,
  requestId: true,
  traceparent: true,
};

export const runOptions: OptionNames<RunOptions> = {
  args: true,
  kwargs: true,
  files: true,
  stdin: true,
  okExitCodes: true,
  ...jobOptions,
};

/** Checks the types of the options too, since protobuf would silently drop or convert a value of the wrong type. */
export function toSpec(target: string, name: string, options: RunOptions, stdin?: StandardInput): JobSpecInit {
  if (options.stdin !== undefined && !stdin) throw invalid("this call cannot take stdin");
  const { okExitCodes, singleMember } = options;
  if (okExitCodes !== undefined) checkOkExitCodes(okExitCodes);
  if (okExitCodes?.length === 0) throw invalid("okExitCodes is empty, so no run could succeed");
  const { args = [], kwargs = {}, timeoutMs, cwd, env, splayMs, waitOnlineMs, parent } = options;
  const { user, sensitive, check, diff, title, labels, annotations, requestId, files = [] } = options;
  if (!Array.isArray(args) || args.some((arg) => typeof arg !== "string"))
    throw invalid("args must be a list of strings");
  for (const [option, ms] of Object.entries({ timeoutMs, splayMs, waitOnlineMs })) {
    if (ms !== undefined && !Number.isFinite(ms)) throw invalid(`${option} must be a number of milliseconds`);
  }
  // On the wire it would mean "as the agent", who is usually root.
  if (user === "") throw invalid("the user's name is empty");
  for (const [what, text] of Object.entries({ user, cwd, requestId, title, parent }))
    if (text !== undefined) checkText(what, text);
  for (const [key, value] of Object.entries(env ?? {})) checkText(`the variable ${key}`, value);
  for (const [key, value] of Object.entries({ ...labels, ...annotations })) checkText(`the value of ${key}`, value);
  checkText("the function", name);
  checkTargetLength(target);
  checkArgumentDepth(kwargs);
  const invocation = {
    function: name,
    args: args.map((arg) => arg.toWellFormed()),
    kwargs: toStruct(kwargs),
    user,
    cwd,
    env,
    timeout: fromMs(timeoutMs),
    splay: fromMs(splayMs),
    check,
    diff,
    files: stdin ? [...files, stdin.sha256] : [...files],
    stdin,
    okExitCodes: okExitCodes && [...okExitCodes],
  };
  const policy = {
    waitOnline: fromMs(waitOnlineMs),
    rollout: toRollout(options),
    fromJob: toEarlierRuns(options.fromJob),
    sensitive,
    singleMember,
    strict: options.strict || undefined,
  };
  checkArgumentSize(invocation);
  return { target, invocation, policy, title: title?.toWellFormed(), labels, annotations, parent };
}

function toEarlierRuns(fromJob: RunOptions["fromJob"]): EarlierRunsInit | null {
  if (fromJob === undefined) return null;
  checkOptions("fromJob", fromJob, { id: true, statuses: true });
  const { id, statuses } = fromJob;
  checkText("fromJob.id", id);
  // On the wire an empty list means every status.
  if (statuses !== undefined && !(Array.isArray(statuses) && statuses.length > 0)) {
    throw invalid("fromJob.statuses must be a list with at least one status");
  }
  return { jobId: id, statuses: statuses?.map((status) => toRunStatus(checkStatus(status, resultStatuses))) };
}
