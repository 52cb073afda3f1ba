import { randomUUID } from "node:crypto";
import { quote } from "@muster/base";
import {
  type CreateJobRequestInit,
  checkAnnotations,
  checkLabels,
  contentsOf,
  fromRunStatus,
  hasCode,
  type Invocation,
  invalid,
  isReactorAnnotation,
  limits,
  type MemberRef,
  MusterError,
  noMatch,
  type ResolveTargetResponse,
  type RunRequest,
} from "@muster/protocol";
import { AuditedFailure, type Call, type Handlers, withFailure } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";
import { checkGateways, checkJob, checkScope } from "./check-job.ts";
import { forCallerWithFiles } from "./file-scope.ts";
import { withModules } from "./find-modules.ts";
import { forCaller } from "./forward.ts";
import { type AuditedJob, auditEntryOf } from "./job-audit.ts";

interface Peers {
  readonly context: Stub<"ContextService">;
  readonly file: Stub<"FileService">;
  readonly jobs: Stub<"JobResultService">;
}

interface NewJob extends AuditedJob {
  readonly labels: Record<string, string>;
  readonly annotations: Record<string, string>;
  readonly members: MemberRef[];
  readonly includeLost?: boolean;
}

/** A request that makes sense, and whose target has been resolved. */
type Plan = Omit<NewJob, "members"> & { readonly resolved: ResolveTargetResponse };

const nobody: ResolveTargetResponse = { members: [], unknownIds: [], usesFacts: false, untrustedGateways: false };

function invocationOf(request: RunRequest): Invocation {
  const { function: name, args, kwargs, cwd, env, timeout, splay, files, user, deliveries, check, diff } = request;
  const how = { cwd, env, timeout, splay, user, check, diff };
  return { function: name, args, kwargs, files, deliveries, ...how, module: null, catalogue: [] };
}

export function publishHandlers({ context, file, jobs }: Peers): Handlers<"PublisherService"> {
  async function plan(request: RunRequest, call: Call): Promise<Plan> {
    const options = forCaller(call);
    const requestId = request.requestId || randomUUID();
    const { target, title, labels, annotations, waitOnline, rollout, sensitive } = request;
    const asked = invocationOf(request);
    const policy = { waitOnline, rollout, sensitive };
    checkJob(asked, policy, { requestId, title });
    checkLabels(labels);
    checkAnnotations(annotations);
    checkScope(asked, call.caller);
    const resolved = await context.ResolveTarget({ target }, options);
    return { requestId, target, title, labels, annotations, invocation: asked, policy, resolved };
  }

  /** The checks that need the members or the mesh's modules. */
  async function complete({ resolved, ...job }: Plan, options: CallOptions): Promise<NewJob> {
    const { members, usesFacts } = resolved;
    const invocation = await withModules(job.invocation, file, options);
    if (job.policy.sensitive && usesFacts) {
      throw invalid(
        "a sensitive job cannot choose its members by facts (G@, P@, S@), which a member can forge: use ids or labels",
      );
    }
    checkGateways(job.policy, resolved);
    if (members.length > limits.membersPerJob) {
      throw invalid(`the target matches ${members.length} members, and the limit is ${limits.membersPerJob}`);
    }
    return { ...job, invocation, members };
  }

  async function withGrant(job: NewJob, options: CallOptions): Promise<CreateJobRequestInit> {
    const { deliveries, files } = job.invocation;
    const sha256 = contentsOf(job.invocation);
    if (sha256.length === 0 && !deliveries) return job;
    const request = { sha256, namedSha256: files, deliveries, members: job.members, sensitive: job.policy.sensitive };
    try {
      return { ...job, grantId: (await file.Grant(request, options)).grantId };
    } catch (error) {
      if (!hasCode(error, "RESOURCE_EXHAUSTED")) throw error;
      // A full Redis refuses a new job, but must not deny one that it has stored. With no members, this stores none.
      await jobs.CreateJob({ ...job, members: [] }, options).catch((second: unknown) => {
        throw hasCode(second, "NOT_FOUND") ? error : second;
      });
      return { ...job, members: [] };
    }
  }

  /**
   * Has `store` store a job, once it has passed every check and is in the audit log. If it fails, the log says so too.
   * A plan with no members is passed on, unlogged: it may repeat a request whose members have since changed.
   */
  async function submit<Stored>(
    action: string,
    planned: Plan,
    call: Call,
    store: (job: CreateJobRequestInit) => Promise<Stored>,
  ): Promise<Stored> {
    const options = forCaller(call);
    const { members } = planned.resolved;
    const entry = members.length > 0 ? auditEntryOf(action, { ...planned, members }, call) : undefined;
    try {
      const job = await withGrant(await complete(planned, options), options);
      if (entry) await context.RecordAudit({ entries: [entry] }, options);
      return await store(job);
    } catch (error) {
      throw entry && error instanceof MusterError ? new AuditedFailure(error, withFailure(entry, error)) : error;
    }
  }

  async function publish(action: string, planned: Plan, call: Call): Promise<string> {
    return (await submit(action, planned, call, (job) => jobs.CreateJob(job, forCaller(call)))).jobId;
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
      const planned = await plan(request, call);
      // The first answer shows that the job is stored.
      const { first, rest } = await submit("Run", planned, call, async (job) => {
        const rest = jobs.RunJob({ job }, forCaller(call));
        return { first: await rest.next(), rest };
      });
      try {
        yield { ...first.value, unknownIds: planned.resolved.unknownIds };
        yield* rest;
      } finally {
        await rest.return();
      }
    },

    async Publish(request, call) {
      const planned = await plan(request, call);
      const { unknownIds } = planned.resolved;
      if (!request.dryRun) return { jobId: await publish("Publish", planned, call), unknownIds };
      const { members } = await complete(planned, forCaller(call));
      if (members.length === 0) throw noMatch(planned.target);
      return { members, unknownIds };
    },

    async RetryJob({ jobId, includeLost, requestId: givenId, annotations: added }, call) {
      const other = Object.keys(added).find((key) => !isReactorAnnotation(key));
      if (other !== undefined) throw invalid(`a retry cannot set the annotation ${quote(other)}`);
      const requestId = givenId || randomUUID();
      const options = await forCallerWithFiles(jobId, call, { file, jobs });
      const { job, invocation } = await jobs.GetJob({ jobId, whole: true }, options);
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
      const { target, title, labels, policy, counts } = job;
      const annotations = { ...job.annotations, ...added };
      checkAnnotations(annotations);
      checkJob(invocation, policy, { requestId, title });
      checkScope(invocation, call.caller);
      const uids = await uidsToRetry(jobId, includeLost, options);
      const resolved = uids.length > 0 ? await context.ResolveTarget({ uids }, options) : nobody;
      const again = { requestId, target, title, labels, annotations, invocation, policy, retryOf: jobId, includeLost };
      try {
        return { jobId: await publish("RetryJob", { ...again, resolved }, call) };
      } catch (error) {
        if (!hasCode(error, "NOT_FOUND") || resolved.members.length > 0) throw error;
        const lost =
          counts?.lost && !includeLost ? "; its lost runs may have run, and are left out unless asked for" : "";
        throw new MusterError("NOT_FOUND", `the job ${jobId} has no member left to retry${lost}`);
      }
    },
  };
}
