import { excerpt } from "@muster/base";
import {
  addedOptionsOf,
  type CreateJobRequest,
  codecOf,
  fromStruct,
  type Invocation,
  installFunction,
  isReactorAnnotation,
  isSet,
  jobIdOf,
  type StoreJobRequest,
  toMs,
  trialMsOf,
  upgradeFunction,
} from "@muster/protocol";
import { describeRollout } from "./new-rollout.ts";
import type { PayloadCipher } from "./payload-cipher.ts";
import { alwaysSecret, type NewJob } from "./stored.ts";
import type { KeptCall } from "./stored-call.ts";

const previewLength = 200;
/** The time for an old agent to come back, after a new one has had its whole trial. */
const startOfOldAgentMs = 60_000;
const policies = codecOf("JobPolicy");

/** A request to store a job, whichever of the two RPCs brought it. */
export interface JobRequest extends CreateJobRequest, Partial<Omit<StoreJobRequest, "job">> {
  readonly invocation: Invocation;
}

/** `kept` is given for a module that is not sensitive. */
export function describeJob(
  request: JobRequest,
  owner: { readonly uid: string; readonly name: string },
  cipher: PayloadCipher,
  kept?: KeptCall,
): NewJob {
  const { requestId, target, members, invocation, policy, grantId, retryOf, title, labels, annotations } = request;
  const { parent, play, canaries = 0 } = request;
  const id = jobIdOf(owner.uid, requestId);
  const metadata = metadataOf(request);
  const sensitive = policy?.sensitive ?? false;
  const hasAddedOptions = addedOptionsOf({ invocation, policy, parent }).length > 0;
  const hasRelease = isSet(invocation.releases);
  return {
    id,
    digest: cipher.digest(withoutDefaults({ target, invocation, policy, retryOf, title, parent, play })),
    metadataDigest: metadata && cipher.digest(metadata),
    owner: owner.uid,
    publisher: owner.name,
    target: excerpt(target, previewLength),
    function: invocation.function,
    preview: sensitive || invocation.module ? "" : previewOf(invocation),
    secretPreview: kept && cipher.encrypt(alwaysSecret(id), Buffer.from(previewOf(kept.invocation))).toString("base64"),
    title: title || undefined,
    labels,
    annotations,
    sensitive,
    // Some of them may be secret. What `kept` has of them outlasts this.
    secretArguments: invocation.module ? true : undefined,
    grantId: grantId || undefined,
    retryOf: retryOf || undefined,
    parent: parent || undefined,
    play: play || undefined,
    policy: hasAddedOptions ? policies.encode(policy ?? {}).toString("base64") : undefined,
    waitOnlineMs: Math.ceil(toMs(policy?.waitOnline ?? null) ?? 0) || undefined,
    installs: (hasRelease && invocation.function === installFunction) || undefined,
    restartMs:
      hasRelease && invocation.function === upgradeFunction ? trialMsOf(invocation) + startOfOldAgentMs : undefined,
    ...(policy?.rollout && describeRollout(policy.rollout, members.length, canaries)),
  };
}

/**
 * A retry takes its labels from the first job as they are then, so they are no part of its request.
 * Nor are the annotations that a reactor adds, which it may work out anew for each attempt.
 */
function metadataOf({ retryOf, includeLost, labels, annotations }: CreateJobRequest): object | undefined {
  const asked = Object.entries(annotations ?? {}).filter(([key]) => !isReactorAnnotation(key));
  if (!retryOf) return { labels, annotations: Object.fromEntries(asked) };
  return includeLost === undefined ? undefined : { includeLost };
}

/** Leaves out unset fields, so that a field added in a later release does not change an old job's digest. */
function withoutDefaults({
  invocation,
  policy,
  ...rest
}: Pick<JobRequest, "target" | "retryOf" | "invocation" | "policy" | "title" | "parent" | "play">): object {
  const onlySet = (fields: object): object =>
    Object.fromEntries(Object.entries(fields).filter(([, value]) => isSet(value)));
  // A request that is repeated after a module or a release was replaced is still the same request.
  const { module: _, catalogue: __, releases: ___, ...asked } = invocation;
  // The first release hashed a rollout's limit on failures even when that was 0.
  const rollout = policy?.rollout && { ...onlySet(policy.rollout), maxFailures: policy.rollout.maxFailures };
  return onlySet({ ...rest, ...asked, ...policy, rollout, kwargs: fromStruct(invocation.kwargs) });
}

function previewOf({ args, kwargs }: Invocation): string {
  const named = Object.entries(fromStruct(kwargs)).map(([key, value]) =>
    typeof value === "string" ? `${key}=${value}` : `${key}:=${JSON.stringify(value)}`,
  );
  return excerpt([...args, ...named].join(" "), previewLength);
}
