import { hasCode } from "@muster/protocol";
import { type Call, expectCaller } from "@muster/runtime";
import type { CallOptions } from "@muster/transport";
import { forCaller } from "./forward.ts";
import type { Peers } from "./peers.ts";

/**
 * Options for a call that changes or repeats a job. job-result checks the job against the caller's scope, but
 * does not ask the file service who has uploaded what. So this asks for it, and passes the answer on with the caller.
 */
export async function forCallerWithFiles(
  jobId: string,
  call: Call,
  { file, jobs }: Pick<Peers, "file" | "jobs">,
): Promise<CallOptions> {
  const options = forCaller(call);
  const token = expectCaller(call.caller, "token");
  if (token.scope === undefined || token.role === "viewer") return options;
  const job = await jobs.GetJob({ jobId }, options).catch((error: unknown) => {
    if (!hasCode(error, "NOT_FOUND")) throw error;
  });
  // Only its publisher is shown the grant, and may always stop its own job.
  const sha256 = job?.job?.grantId ? [] : (job?.invocation?.files ?? []);
  if (sha256.length === 0) return options;
  const missing = await file.FindMissing({ sha256 }, options);
  return missing.sha256.length > 0 ? options : forCaller({ ...call, caller: { ...token, hasFilesOf: job?.job?.id } });
}
