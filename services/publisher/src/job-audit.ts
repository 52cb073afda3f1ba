import { type AuditEntryInit, type Invocation, type JobPolicy, jobIdOf, type MemberRef } from "@muster/protocol";
import { type Call, describeCaller, detailsOf, expectCaller } from "@muster/runtime";

export interface AuditedJob {
  readonly requestId: string;
  readonly target: string;
  readonly title: string;
  readonly invocation: Invocation;
  readonly policy: JobPolicy;
  readonly members: readonly MemberRef[];
  readonly retryOf?: string;
}

/** What the audit log is to say of a job. The names of its variables are no secret, unlike their values. */
export function auditEntryOf(action: string, job: AuditedJob, { caller, address }: Call): AuditEntryInit {
  const { requestId, target, title, retryOf, invocation, policy, members } = job;
  const { function: name, user, env, check } = invocation;
  const details = detailsOf({
    job: jobIdOf(expectCaller(caller, "token").uid, requestId),
    function: name,
    target,
    user,
    env: Object.keys(env).join(),
    check,
    sensitive: policy.sensitive,
    title,
    retryOf,
  });
  return { who: describeCaller(caller), address, action, details, members: members.map(({ id }) => id) };
}
