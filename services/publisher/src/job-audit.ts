import type { AuditEntryInit, CompleteSpec, MemberRef } from "@muster/protocol";
import { type Call, describeCaller, detailsOf } from "@muster/runtime";

interface AuditedJob extends CompleteSpec {
  readonly jobId: string;
  readonly members: readonly MemberRef[];
  readonly retryOf?: string;
  readonly origin?: Readonly<Record<string, string>>;
}

/** What the audit log is to say of a job. The names of its variables are no secret, unlike their values. */
export function auditEntryOf(action: string, job: AuditedJob, { caller, address }: Call): AuditEntryInit {
  const { jobId, target, title, retryOf, invocation, policy, members } = job;
  const { function: name, user, env, check } = invocation;
  const details = detailsOf({
    job: jobId,
    function: name,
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
