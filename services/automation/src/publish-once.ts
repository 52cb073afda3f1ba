import { hasCode, hasReason, jobIdOf, type MusterError, type PublishAutomatedRequestInit } from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import type { Peers } from "./peers.ts";

export async function jobExists({ jobs }: Peers, jobId: string, options: CallOptions): Promise<boolean> {
  return jobs.GetJob({ jobId }, options).then(
    () => true,
    (error: unknown) => (hasCode(error, "NOT_FOUND") ? false : Promise.reject(error)),
  );
}

/** Whether asking again would give the same answer. */
export function isRefusal(error: unknown): error is MusterError {
  return hasCode(error, "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "PERMISSION_DENIED");
}

/**
 * Makes one attempt to publish a job. Returns the mesh's refusal, or nothing if the job is stored. If it throws, the
 * job may be stored or not, and the caller is to try again with the same request id.
 */
export async function publishOnce(
  peers: Peers,
  ownerUid: string,
  request: PublishAutomatedRequestInit & { readonly requestId: string },
  options: CallOptions,
): Promise<MusterError | undefined> {
  try {
    await peers.automatedJobs.PublishAutomated(request, options);
    return undefined;
  } catch (error) {
    // An earlier attempt stored the job, and its schedule has been edited since.
    if (hasReason(error, "request_id_reused")) return undefined;
    if (!isRefusal(error)) throw error;
    // An earlier attempt may have stored it, before its module was removed, say.
    return (await jobExists(peers, jobIdOf(ownerUid, request.requestId), options)) ? undefined : error;
  }
}
