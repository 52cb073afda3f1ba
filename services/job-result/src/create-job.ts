import { type CreateJobRequest, invalid, MusterError, needOfLaterRelease, noMatch } from "@muster/protocol";
import { type Call, expectCaller } from "@muster/runtime";
import type { Dependencies } from "./dependencies.ts";
import { describeJob, type JobRequest } from "./new-job.ts";
import { withoutSecrets } from "./stored-call.ts";

/** Stores a job, or finds the one that its request id made before. */
export async function createJob(
  given: CreateJobRequest | null,
  added: Pick<JobRequest, "parent" | "canaries" | "play">,
  { caller, traceparent }: Call,
  { store, upgrade, cipher, log }: Dependencies,
): Promise<{ jobId: string }> {
  if (!given?.invocation) throw invalid("a job needs an invocation");
  const { target, invocation, policy, members } = given;
  const need = needOfLaterRelease({ invocation, policy, parent: added.parent, play: added.play });
  if (need) await upgrade.begin(need);

  const kept = invocation.module && !policy?.sensitive ? withoutSecrets(invocation) : undefined;
  const job = describeJob({ ...given, ...added, invocation }, expectCaller(caller, "token"), cipher, kept);
  const outcome = await store.create({ ...job, traceparent }, target, invocation, members, kept);
  if (outcome === "empty") throw noMatch(target);
  if (outcome === "orphan") {
    const message = `the parent ${job.parent} is not a play that this token began`;
    throw new MusterError("FAILED_PRECONDITION", message, { reason: "no_such_parent" });
  }
  if (outcome === "created") {
    log.info({ job: job.id, function: job.function, members: members.length, token: job.publisher }, "stored a job");
  }
  return { jobId: job.id };
}
