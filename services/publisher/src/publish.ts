import { randomUUID } from "node:crypto";
import {
  type AuditEntryInit,
  type CallOptions,
  type CreateJobRequestInit,
  checkAnnotations,
  checkLabels,
  contentsOf,
  fromRunStatus,
  hasCode,
  type Invocation,
  invalid,
  type JobPolicy,
  jobIdOf,
  limits,
  type MemberRef,
  MusterError,
  noMatch,
  type ResolveTargetResponse,
  type RunRequest,
  type Stub,
} from "@muster/protocol";
import { type Call, describeCaller, detailsOf, expectCaller, type Handlers } from "@muster/runtime";
import { checkGateways, checkJob, checkScope } from "./check-job.ts";
import { withModules } from "./find-modules.ts";
import { forCaller } from "./forward.ts";

interface Peers {
  readonly context: Stub<"ContextService">;
  readonly file: Stub<"FileService">;
  readonly jobs: Stub<"JobResultService">;
}

/** A job that has been checked, and whose members are known. */
interface Plan {
  readonly requestId: string;
  readonly target: string;
  readonly title: string;
  readonly labels: Record<string, string>;
  readonly annotations: Record<string, string>;
  readonly invocation: Invocation;
  readonly policy: JobPolicy;
  readonly members: MemberRef[];
  readonly retryOf?: string;
}

function invocationOf(request: RunRequest): Invocation {
  const { function: name, args, kwargs, cwd, env, timeout, splay, files, user, deliveries, check, diff } = request;
  const how = { cwd, env, timeout, splay, user, check, diff };
  return { function: name, args, kwargs, files, deliveries, ...how, module: null, catalogue: [] };
}

/** What the audit log is to say of a job. The names of its variables are no secret, unlike their values. */
function intentOf(
  action: string,
  job: Omit<Plan, "members" | "labels" | "annotations">,
  { caller, address }: Call,
): AuditEntryInit {
  const { requestId, target, title, retryOf, invocation, policy } = job;
  const { function: name, user, env, check } = invocation;
  const id = jobIdOf(expectCaller(caller, "token").uid, requestId);
  const details = {
    job: id,
    function: name,
    target,
    user,
    env: Object.keys(env).join(),
    check,
    sensitive: policy.sensitive,
    title,
    retryOf,
  };
  return { who: describeCaller(caller), address, action, details: detailsOf(details) };
}

export function publishHandlers({ context, file, jobs }: Peers): Handlers<"PublisherService"> {
  /** Without an `action` it is a dry run. */
  async function plan(request: RunRequest, call: Call, action?: string): Promise<Plan & ResolveTargetResponse> {
    const options = forCaller(call);
    const requestId = request.requestId || randomUUID();
    const { target, title, labels, annotations, waitOnline, rollout, sensitive } = request;
    const asked = invocationOf(request);
    const policy = { waitOnline, rollout, sensitive };
    checkJob(asked, policy, { requestId, title });
    checkLabels(labels);
    checkAnnotations(annotations);
    checkScope(asked, call.caller);
    const intent = action ? intentOf(action, { requestId, target, title, invocation: asked, policy }, call) : null;
    const [resolved, invocation] = await Promise.all([
      context.ResolveTarget({ target, intent }, options),
      withModules(asked, file, options),
    ]);
    if (sensitive && resolved.usesFacts) {
      throw invalid(
        "a sensitive job cannot choose its members by facts (G@, P@, S@), which a member can forge: use ids or labels",
      );
    }
    checkGateways(policy, resolved);
    if (resolved.members.length > limits.membersPerJob) {
      throw invalid(`the target matches ${resolved.members.length} members, and the limit is ${limits.membersPerJob}`);
    }
    return { requestId, target, title, labels, annotations, invocation, policy, ...resolved };
  }

  /** A plan with no members is passed on too: it may be the retry of a job whose members have since changed. */
  async function withGrant(job: Plan, options: CallOptions): Promise<CreateJobRequestInit> {
    const { deliveries, files } = job.invocation;
    const sha256 = contentsOf(job.invocation);
    const needsGrant = sha256.length > 0 || deliveries;
    const { grantId } = needsGrant
      ? await file.Grant(
          { sha256, namedSha256: files, deliveries, members: job.members, sensitive: job.policy.sensitive },
          options,
        )
      : {};
    return { ...job, grantId };
  }

  async function publish(job: Plan, options: CallOptions): Promise<string> {
    return (await jobs.CreateJob(await withGrant(job, options), options)).jobId;
  }

  async function uidsToRetry(jobId: string, includeLost: boolean, options: CallOptions): Promise<string[]> {
    const leftAlone = includeLost ? ["succeeded"] : ["succeeded", "lost"];
    const uids: string[] = [];
    let pageToken = "";
    do {
      const { runs, nextPageToken } = await jobs.ListRuns({ jobId, pageToken }, options);
      uids.push(...runs.filter(({ status }) => !leftAlone.includes(fromRunStatus(status))).map(({ uid }) => uid));
      pageToken = nextPageToken;
    } while (pageToken !== "");
    return uids;
  }

  return {
    async *Run(request, call) {
      const options = forCaller(call);
      const job = await plan(request, call, "Run");
      let { unknownIds } = job;
      for await (const response of jobs.RunJob({ job: await withGrant(job, options) }, options)) {
        yield { ...response, unknownIds };
        unknownIds = [];
      }
    },

    async Publish(request, call) {
      const options = forCaller(call);
      const job = await plan(request, call, request.dryRun ? undefined : "Publish");
      const { members, unknownIds } = job;
      if (!request.dryRun) return { jobId: await publish(job, options), unknownIds };
      if (members.length === 0) throw noMatch(job.target);
      return { members, unknownIds };
    },

    async RetryJob({ jobId, includeLost, requestId: givenId }, call) {
      const requestId = givenId || randomUUID();
      const options = forCaller(call);
      const { job, invocation } = await jobs.GetJob({ jobId }, options);
      if (!job?.policy || !invocation) {
        const reason = "only the token that published it can retry it, and only until its arguments are erased";
        throw new MusterError("FAILED_PRECONDITION", `the arguments of the job ${jobId} are sensitive: ${reason}`);
      }
      if (job.state === "JOB_STATE_RUNNING") {
        throw new MusterError("FAILED_PRECONDITION", `the job ${jobId} is still running: wait for it, or cancel it`);
      }
      if (invocation.deliveries) {
        throw new MusterError(
          "FAILED_PRECONDITION",
          `the job ${jobId} is a pull, and a retry would collect nothing: pull again`,
        );
      }
      const { target, title, labels, annotations, policy, counts } = job;
      checkJob(invocation, policy, { requestId, title });
      checkScope(invocation, call.caller);
      const intent = intentOf("RetryJob", { requestId, target, title, invocation, policy, retryOf: jobId }, call);
      const uids = await uidsToRetry(jobId, includeLost, options);
      const resolved = uids.length > 0 ? await context.ResolveTarget({ uids, intent }, options) : undefined;
      if (resolved) checkGateways(policy, resolved);
      const members = resolved?.members ?? [];
      const again = { requestId, target, title, labels, annotations, policy, members, retryOf: jobId };
      const current = await withModules(invocation, file, options);
      try {
        return { jobId: await publish({ ...again, invocation: current }, options) };
      } catch (error) {
        if (!hasCode(error, "NOT_FOUND")) throw error;
        const lost =
          counts?.lost && !includeLost ? "; its lost runs may have run, and are left out unless asked for" : "";
        throw new MusterError("NOT_FOUND", `the job ${jobId} has no member left to retry${lost}`);
      }
    },
  };
}
