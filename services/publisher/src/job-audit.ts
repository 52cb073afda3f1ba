import { type AuditEntryInit, type CompleteSpec, jobIdOf, type MemberRef } from "@muster/protocol";
import { type Call, describeCaller, detailsOf, expectCaller } from "@muster/runtime";

interface AuditedJob extends CompleteSpec {
  /** Absent for the step of a play, which is logged under the id of its parent. */
  readonly requestId?: string;
  readonly retryOf?: string;
  readonly origin?: Readonly<Record<string, string>>;
}

/** What the audit log is to say of a job. The names of its variables are no secret, unlike their values. */
export function auditEntryOf(
  action: string,
  job: AuditedJob,
  members: readonly MemberRef[],
  { caller, address }: Call,
): AuditEntryInit {
  const { requestId, target, title, retryOf, invocation, policy } = job;
  const { function: name, user, env, check } = invocation;
  const details = detailsOf({
    job: requestId === undefined ? job.parent : jobIdOf(expectCaller(caller, "token").uid, requestId),
    function: name,
    version: invocation.releases[0]?.version,
    target,
    user,
    env: Object.keys(env).join(),
    check,
    stdin: Boolean(invocation.stdin),
    okExit: invocation.okExitCodes.join(),
    sensitive: policy.sensitive,
    title,
    retryOf,
    parent: job.parent,
    canary: policy.rollout?.canary,
    fromJob: policy.fromJob?.jobId,
    ...job.origin,
  });
  return { who: describeCaller(caller), address, action, details, members: members.map(({ id }) => id) };
}
