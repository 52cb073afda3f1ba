// RunRequest and PublishRequest were released with a job's options as flat fields. This file is the only one that knows
// those fields, and a new option does not change it: all other code works with a JobSpec.
import { isSet } from "./api-level.ts";
import { addedRequirementsOf } from "./features.ts";
import type { Invocation, JobPolicy, JobSpec, JobSpecInit, RunRequest, RunRequestInit } from "./generated/index.ts";
import { codecOf } from "./schema.ts";

export type CompleteSpec = JobSpec & { readonly invocation: Invocation; readonly policy: JobPolicy };

const flatFields = {
  spec: ["target", "title", "labels", "annotations"],
  invocation: [
    "function",
    "args",
    "kwargs",
    "cwd",
    "env",
    "timeout",
    "splay",
    "files",
    "user",
    "deliveries",
    "check",
    "diff",
  ],
  policy: ["waitOnline", "rollout", "sensitive"],
  rollout: ["batch", "batchPercent", "maxFailures"],
} as const;

const specs = codecOf("JobSpec");

/** The job that a request asks for, whichever of the two forms it has. */
export function specOf(request: RunRequest): JobSpec {
  if (request.spec) return request.spec;
  const { invocation, policy, ...empty } = emptySpec();
  return {
    ...empty,
    ...pick(request, flatFields.spec),
    invocation: { ...invocation, ...pick(request, flatFields.invocation) },
    policy: { ...policy, ...pick(request, flatFields.policy) },
  };
}

/** A spec in which every option has its default. */
export function emptySpec(): CompleteSpec {
  return specs.decode(specs.encode({ invocation: {}, policy: {} })) as CompleteSpec;
}

/** Whether a request sets a flat field beside its `spec`, which would be ignored. */
export function mixesForms(request: RunRequest): boolean {
  return request.spec !== null && !specs.encode(specOf({ ...request, spec: null })).equals(specs.encode(emptySpec()));
}

/**
 * The request for a job. It is flat if the flat fields can hold the job, so that a publisher of the first release
 * takes it. Otherwise it has only `spec`, so that such a publisher refuses the job and does not ignore an option.
 */
export function requestFor(spec: JobSpecInit): RunRequestInit {
  const { invocation, policy, ...rest } = spec;
  return addedOptionsOf(spec).length === 0 ? { ...rest, ...invocation, ...policy } : { spec };
}

/** The names of the job's options that the first release does not know. */
export function addedOptionsOf({ invocation, policy, ...rest }: JobSpecInit): string[] {
  // These are no options: the mesh sets them.
  const { module: _, catalogue: __, releases: ___, ...call } = invocation ?? {};
  // This is no field. It says which of the two sizes is set.
  const { size: ____, ...rollout } = policy?.rollout ?? {};
  return [
    ...setBeyond(flatFields.spec, rest),
    ...setBeyond(flatFields.invocation, call),
    ...setBeyond(flatFields.policy, policy ?? {}),
    ...setBeyond(flatFields.rollout, rollout),
  ];
}

/** Names the first thing in a job that the first release would ignore, such as "the option canary". */
export function needOfLaterRelease({
  play,
  ...job
}: JobSpecInit & { invocation: Invocation; play?: boolean }): string | undefined {
  if (play) return "the record of a play";
  const [[option], [feature]] = [addedOptionsOf(job), addedRequirementsOf(job.invocation)];
  return option ? `the option ${option}` : feature;
}

function pick<Key extends keyof RunRequest>(request: RunRequest, keys: readonly Key[]): Pick<RunRequest, Key> {
  return Object.fromEntries(keys.map((key) => [key, request[key]])) as Pick<RunRequest, Key>;
}

function setBeyond(known: readonly string[], message: object): string[] {
  return Object.entries(message).flatMap(([key, value]) => (known.includes(key) || !isSet(value) ? [] : key));
}
