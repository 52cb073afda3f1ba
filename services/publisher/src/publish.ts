import { randomUUID } from "node:crypto";
import { messageOf, quote } from "@muster/base";
import {
  type CompleteSpec,
  type CreateJobRequestInit,
  checkCommandOptions,
  contentsOf,
  fromRunStatus,
  hasCode,
  invalid,
  isReactorAnnotation,
  jobIdOf,
  limits,
  type MemberRef,
  MusterError,
  noMatchWithKeys,
  type ResolveTargetResponse,
  type RunRequest,
  unknownKeysError,
} from "@muster/protocol";
import { AuditedFailure, type Call, expectCaller, type Handlers, withFailure } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";
import { checkGateways, checkJob, checkScope, requestedSpec } from "./check-job.ts";
import { forCallerWithFiles } from "./file-scope.ts";
import { withModules } from "./find-modules.ts";
import { forCaller } from "./forward.ts";
import { auditEntryOf } from "./job-audit.ts";

interface Peers {
  readonly context: Stub<"ContextService">;
  readonly file: Stub<"FileService">;
  readonly jobs: Stub<"JobResultService">;
}

/** A checked job, as job-result takes it. */
interface NewJob extends CompleteSpec {
  readonly requestId: string;
  readonly members: MemberRef[];
  readonly retryOf?: string;
  readonly includeLost?: boolean;
}

/** A job that has passed the checks that need no other service, and whose target has been resolved. */
type Plan = Omit<NewJob, "members"> & { readonly resolved: ResolveTargetResponse };

const nobody: ResolveTargetResponse = {
  members: [],
  unknownIds: [],
  usesFacts: false,
  untrustedGateways: false,
  unknownKeys: [],
  apiLevel: 0,
};

export function publishHandlers({ context, file, jobs }: Peers): Handlers<"PublisherService"> {
  async function plan(request: RunRequest, call: Call): Promise<Plan> {
    const spec = requestedSpec(request);
    const requestId = request.requestId || randomUUID();
    checkJob(spec, requestId);
    checkScope(spec.invocation, call.caller);
    const resolved = await context.ResolveTarget({ target: spec.target, strict: spec.policy.strict }, forCaller(call));
    return { ...spec, requestId, resolved };
  }

  /** The checks that need the members or the mesh's modules. */
  async function complete({ resolved, ...job }: Plan, options: CallOptions): Promise<NewJob> {
    const { members, usesFacts } = resolved;
    const invocation = await withModules(job.invocation, file, options);
    if (job.policy.sensitive && usesFacts) {
      throw invalid(
        "a sensitive job cannot choose its members by facts (C@, G@, P@, S@), which a member can forge: use ids or labels",
      );
    }
    checkGateways(job.policy, resolved);
    checkCommandOptions(invocation);
    if (job.policy.singleMember && members.length > 1) {
      throw invalid(`the job is for one member only (--raw), and its target matches ${members.length}`);
    }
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
      // Redis is full. A repeat of a stored job must still succeed, and without members CreateJob only looks for that.
      await jobs.CreateJob({ ...job, members: [] }, options).catch((second: unknown) => {
        throw hasCode(second, "NOT_FOUND") ? error : second;
      });
      return { ...job, members: [] };
    }
  }

  /**
   * Stores a job once it has passed every check and is in the audit log, and returns its id. A job with no members is
   * still passed on, but not logged: it may repeat a request whose members have since changed.
   */
  async function publish(action: string, planned: Plan, call: Call): Promise<string> {
    const options = forCaller(call);
    const { members } = planned.resolved;
    const jobId = jobIdOf(expectCaller(call.caller, "token").uid, planned.requestId);
    const entry = members.length > 0 ? auditEntryOf(action, { ...planned, jobId, members }, call) : undefined;
    try {
      const job = await withGrant(await complete(planned, options), options);
      if (entry) await context.RecordAudit({ entries: [entry] }, options);
      return (await jobs.CreateJob(job, options)).jobId;
    } catch (cause) {
      if (members.length === 0 && planned.resolved.unknownKeys.length > 0 && hasCode(cause, "NOT_FOUND"))
        throw noMembers(planned);
      const error = hasCode(cause, "ALREADY_EXISTS") ? requestIdReused(jobId, cause) : cause;
      throw entry && error instanceof MusterError ? new AuditedFailure(error, withFailure(entry, error)) : error;
    }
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
      const jobId = await publish("Run", planned, call);
      let { unknownIds, unknownKeys } = planned.resolved;
      for await (const response of jobs.WatchJob({ jobId }, forCaller(call))) {
        yield { ...response, unknownIds, unknownKeys };
        [unknownIds, unknownKeys] = [[], []];
      }
    },

    async Publish(request, call) {
      const planned = await plan(request, call);
      const { unknownIds, unknownKeys } = planned.resolved;
      if (!request.dryRun) return { jobId: await publish("Publish", planned, call), unknownIds, unknownKeys };
      const { members } = await complete(planned, forCaller(call));
      if (members.length === 0) throw noMembers(planned);
      return { members, unknownIds, unknownKeys };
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
      const spec = { target, invocation, policy, title, labels, annotations, parent: "" };
      checkJob(spec, requestId);
      checkScope(invocation, call.caller);
      const uids = await uidsToRetry(jobId, includeLost, options);
      const resolved = uids.length > 0 ? await context.ResolveTarget({ uids }, options) : nobody;
      const again = { ...spec, requestId, retryOf: jobId, includeLost };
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

/** A strict job with an unknown key is given no members, and so fails unless it repeats a job that is already stored. */
function noMembers({ target, policy, resolved: { unknownKeys } }: Plan): MusterError {
  return policy.strict && unknownKeys.length > 0 ? unknownKeysError(unknownKeys) : noMatchWithKeys(target, unknownKeys);
}

function requestIdReused(jobId: string, cause: unknown): MusterError {
  return new MusterError("ALREADY_EXISTS", messageOf(cause), { reason: "request_id_reused", details: { jobId } });
}
