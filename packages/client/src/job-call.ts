import type { JsonObject } from "@muster/base";
import {
  emptySpec,
  fromRunStatus,
  fromStruct,
  type GetJobResponse,
  isSet,
  MusterError,
  type ResultStatus,
  toMs,
} from "@muster/protocol";
import { pairsOrNothing } from "./fields.ts";
import { toJob } from "./jobs.ts";
import { fromRollout } from "./rollout-options.ts";
import type { RunOptions } from "./run-options.ts";

/** The whole call that a job was published with, in the words of `RunOptions`. What was not set is absent. */
export interface JobCall extends Omit<RunOptions, "args" | "kwargs" | "requestId" | "traceparent"> {
  readonly id: string;
  /** Empty for a token whose scope has only some of the job's members. */
  readonly target: string;
  readonly function: string;
  /** Both are absent if all the arguments are withheld. */
  readonly args?: readonly string[];
  readonly kwargs?: JsonObject;
  /** The paths of the arguments that are left out, such as `password`. `*` stands for all, with `env` and `cwd`. */
  readonly withheld?: readonly string[];
}

export function toJobCall(response: GetJobResponse): JobCall {
  const { id } = toJob(response.job);
  const { spec, withheldArguments: withheld } = response.spec ? response : asToday(response);
  if (!spec?.invocation || !spec.policy) throw new MusterError("INTERNAL", "the mesh answered without the call");
  const { target, invocation, policy, labels, annotations, ...about } = spec;
  const { function: name, args, kwargs, env, timeout, splay, module: _, catalogue: __, ...call } = invocation;
  const { waitOnline, rollout, fromJob, ...rules } = policy;
  const statuses = fromJob?.statuses.map((status) => fromRunStatus(status) as ResultStatus);
  // Any other field has the same name and type here as in the API, so a new option needs no line of its own.
  const options = {
    ...call,
    env: pairsOrNothing(env),
    timeoutMs: toMs(timeout),
    splayMs: toMs(splay),
    waitOnlineMs: toMs(waitOnline),
    ...(rollout && fromRollout(rollout)),
    fromJob: fromJob && { id: fromJob.jobId, ...(statuses?.length && { statuses }) },
    ...rules,
    ...about,
    labels: pairsOrNothing(labels),
    annotations: pairsOrNothing(annotations),
    withheld,
  };
  return {
    id,
    target,
    function: name,
    ...(!withheld.includes("*") && { args, kwargs: fromStruct(kwargs) }),
    ...Object.fromEntries(Object.entries(options).filter(([, value]) => isSet(value))),
  };
}

/** The first release sends no `spec`. Its `invocation` will do, except a module's, which may hold a secret. */
function asToday({ job, invocation }: GetJobResponse): Pick<GetJobResponse, "spec" | "withheldArguments"> {
  const empty = emptySpec();
  const { target = "", title = "", labels = {}, annotations = {}, policy = null, function: name = "" } = job ?? {};
  const shown = invocation && !invocation.module ? invocation : undefined;
  const call = shown ?? { ...empty.invocation, function: name };
  return {
    spec: { ...empty, target, title, labels, annotations, policy, invocation: call },
    withheldArguments: shown ? [] : ["*"],
  };
}
