import { randomUUID } from "node:crypto";
import { quote } from "@muster/base";
import {
  type BeginPlayRequest,
  type CompleteSpec,
  checkName,
  emptySpec,
  invalid,
  isReactorAnnotation,
  mayBeModule,
  type PublishAutomatedRequest,
  playFunction,
  type ResolveTargetResponse,
  type RetryJobRequest,
  type RunRequest,
} from "@muster/protocol";
import type { Call } from "@muster/runtime";
import { checkJob, checkScope, completeSpec, requestedSpec } from "./check-job.ts";
import { chooseForRetry, chooseMembers, type Members } from "./choose-members.ts";
import { forCallerWithFiles } from "./file-scope.ts";
import { keepEligible } from "./find-releases.ts";
import { forCaller } from "./forward.ts";
import { auditEntryOf } from "./job-audit.ts";
import type { Peers } from "./peers.ts";
import { retriable } from "./retriable.ts";

/** A job that has passed the checks that need no other service, and whose members have been chosen. */
export interface Plan extends CompleteSpec, Members {
  readonly requestId: string;
  readonly retryOf?: string;
  readonly includeLost?: boolean;
  readonly play?: true;
  /** See PublishAutomatedRequest.origin. */
  readonly origin?: Readonly<Record<string, string>>;
  /** Whether the audit log has the job already, if it has any members. */
  readonly isAudited?: boolean;
}

type CheckedJob = CompleteSpec & Pick<Plan, "requestId" | "origin">;

function checked(spec: CompleteSpec, givenId: string, call: Call): CheckedJob {
  const requestId = givenId || randomUUID();
  checkJob(spec, requestId);
  checkScope(spec.invocation, call.caller);
  return { ...spec, requestId };
}

/** `action` is for the audit log. A dry run has none. */
export async function planJob(
  action: string | undefined,
  request: RunRequest,
  call: Call,
  peers: Peers,
): Promise<Plan> {
  return withMembers(action, checked(requestedSpec(request), request.requestId, call), [], call, peers);
}

export async function planAutomated(request: PublishAutomatedRequest, call: Call, peers: Peers): Promise<Plan> {
  const { spec, requestId, uids, origin } = request;
  const job = checked(completeSpec(spec ?? emptySpec()), requestId, call);
  return withMembers("Publish", { ...job, origin }, uids, call, peers);
}

/** If there are `uids`, they stand in for the target. */
async function withMembers(
  action: string | undefined,
  job: CheckedJob,
  uids: string[],
  call: Call,
  peers: Peers,
): Promise<Plan> {
  const { target, policy } = job;
  const options = forCaller(call);
  const intent = action && hasNoLaterChecks(job) ? auditEntryOf(action, job, [], call) : undefined;
  const resolved = await peers.context.ResolveTarget({ target, uids, strict: policy.strict, intent }, options);
  const eligible = await keepEligible(resolved, job.invocation.function, peers, options);
  const chosen = await chooseMembers(eligible.resolved, policy, peers, options);
  return { ...job, isAudited: intent !== undefined, ...eligible, ...chosen };
}

/** Such a job runs on just the members that its target matches, so the call that finds them can log it too. */
function hasNoLaterChecks({ invocation, policy }: CompleteSpec): boolean {
  const { function: name, files, deliveries, stdin, okExitCodes } = invocation;
  const { fromJob, rollout, sensitive, singleMember } = policy;
  const needsFileService = mayBeModule(name) || name.startsWith("sys.") || files.length > 0 || deliveries;
  return !(needsFileService || stdin || okExitCodes.length > 0 || fromJob || rollout || sensitive || singleMember);
}

export async function planRetry(request: RetryJobRequest, call: Call, peers: Peers): Promise<Plan> {
  const { jobId, includeLost, annotations: added } = request;
  const other = Object.keys(added).find((key) => !isReactorAnnotation(key));
  if (other !== undefined) throw invalid(`a retry cannot set the annotation ${quote(other)}`);
  const options = await forCallerWithFiles(jobId, call, peers);
  const { job: earlier, spec } = retriable(await peers.jobs.GetJob({ jobId, whole: true }, options));
  const annotations = { ...spec.annotations, ...added };
  const job = { ...checked({ ...spec, annotations }, request.requestId, call), retryOf: earlier.id, includeLost };
  return { ...job, ...(await chooseForRetry(earlier, includeLost, peers, options)) };
}

export async function planPlay(request: BeginPlayRequest, call: Call, { context }: Peers): Promise<Plan> {
  const { title, hosts, members: ids, playbook, check } = request;
  if (ids.length === 0) throw invalid("a play needs at least one member");
  for (const id of ids) checkName("the member's id", id);
  const empty = emptySpec();
  const invocation = { ...empty.invocation, function: playFunction, args: playbook ? [playbook] : [], check };
  const job = checked({ ...empty, target: hosts || ids.join(), title, invocation }, request.requestId, call);
  const known = await context.ResolveTarget({ target: `L@${ids.join()}` }, forCaller(call));
  return { ...job, play: true, resolved: withUnknownHosts(known) };
}

/** Ansible calls a host that is no member unreachable, and the record of its play must say so too. */
function withUnknownHosts(known: ResolveTargetResponse): ResolveTargetResponse {
  const hosts = known.unknownIds.map((id) => ({ id, uid: `host-${id}`, online: false, hops: [], gatewayUids: [] }));
  return { ...known, members: [...known.members, ...hosts] };
}
