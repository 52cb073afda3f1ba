import { excerpt } from "@muster/base";
import {
  type CreateJobRequest,
  fromStruct,
  type Invocation,
  isReactorAnnotation,
  jobIdOf,
  type Rollout,
  toMs,
} from "@muster/protocol";
import type { PayloadCipher } from "./payload-cipher.ts";
import type { NewJob } from "./stored.ts";

const previewLength = 200;

export function batchSizeOf({ batch, batchPercent }: Rollout, members: number): number {
  // Rounding first keeps 7% of 100 from becoming 7.000000000000001, and so 8.
  return batch ?? Math.max(1, Math.ceil(Number((((batchPercent ?? 100) * members) / 100).toFixed(6))));
}

export function describeJob(
  request: CreateJobRequest,
  invocation: Invocation,
  owner: { readonly uid: string; readonly name: string },
  cipher: PayloadCipher,
): NewJob {
  const { requestId, target, members, policy, grantId, retryOf, title, labels, annotations } = request;
  const metadata = metadataOf(request);
  const sensitive = policy?.sensitive ?? false;
  const rollout = policy?.rollout ?? undefined;
  return {
    id: jobIdOf(owner.uid, requestId),
    digest: cipher.digest(withoutDefaults({ target, invocation, policy, retryOf, title })),
    metadataDigest: metadata && cipher.digest(metadata),
    owner: owner.uid,
    publisher: owner.name,
    target: excerpt(target, previewLength),
    function: invocation.function,
    preview: sensitive || invocation.module ? "" : previewOf(invocation),
    title: title || undefined,
    labels,
    annotations,
    sensitive,
    // Only the module knows which of them are secret.
    secretArguments: invocation.module ? true : undefined,
    grantId: grantId || undefined,
    retryOf: retryOf || undefined,
    waitOnlineMs: Math.ceil(toMs(policy?.waitOnline ?? null) ?? 0) || undefined,
    batch: rollout && batchSizeOf(rollout, members.length),
    batchPercent: rollout?.batchPercent,
    maxFailures: rollout?.maxFailures,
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
}: Pick<CreateJobRequest, "target" | "retryOf" | "policy" | "title"> & { invocation: Invocation }): object {
  const isSet = (value: unknown): boolean => !!value && (typeof value !== "object" || Object.keys(value).length > 0);
  // A request that is repeated after a module was replaced is still the same request.
  const { module: _, catalogue: __, ...asked } = invocation;
  const fields = { ...rest, ...asked, ...policy, kwargs: fromStruct(invocation.kwargs) };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isSet(value)));
}

function previewOf({ args, kwargs }: Invocation): string {
  const named = Object.entries(fromStruct(kwargs)).map(([key, value]) =>
    typeof value === "string" ? `${key}=${value}` : `${key}:=${JSON.stringify(value)}`,
  );
  return excerpt([...args, ...named].join(" "), previewLength);
}
