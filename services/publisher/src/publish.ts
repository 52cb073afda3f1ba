import { messageOf } from "@muster/base";
import {
  type AuditEntryInit,
  checkCommandOptions,
  contentsOf,
  failAsTooOld,
  hasCode,
  invalid,
  jobIdOf,
  limits,
  type MemberRef,
  MusterError,
  needOfLaterRelease,
  noMatchWithKeys,
  type RunJobResponse,
  unknownKeysError,
} from "@muster/protocol";
import { AuditedFailure, type Call, expectCaller, type Handlers, withFailure } from "@muster/runtime";
import type { CallOptions } from "@muster/transport";
import { checkGateways } from "./check-job.ts";
import { withModules } from "./find-modules.ts";
import { withReleases } from "./find-releases.ts";
import { forCaller } from "./forward.ts";
import { auditEntryOf } from "./job-audit.ts";
import type { Peers } from "./peers.ts";
import { type Plan, planAutomated, planJob, planPlay, planRetry } from "./plan.ts";

/** A checked job, as job-result takes it. */
interface NewJob extends Omit<Plan, "resolved" | "whyNobody"> {
  readonly members: MemberRef[];
  readonly grantId?: string;
}

interface Watching {
  readonly first: RunJobResponse | undefined;
  readonly rest: AsyncGenerator<RunJobResponse, void>;
}

export function publishHandlers(
  peers: Peers,
): Pick<Handlers<"PublisherService">, "Run" | "Publish" | "RetryJob" | "BeginPlay"> & Handlers<"AutomatedJobService"> {
  const { context, file, grants, jobs, jobStore } = peers;

  /** A job that the first release would understand goes by the RPC that it has, so that it runs during an upgrade. */
  async function store(job: NewJob, options: CallOptions): Promise<{ jobId: string }> {
    const { invocation, policy, parent, canaries, play } = job;
    const need = needOfLaterRelease({ invocation, policy, parent, play });
    if (need === undefined) return jobs.CreateJob(job, options);
    return jobStore.StoreJob({ job, parent, canaries, play }, options).catch(failAsTooOld(need));
  }

  /** As `store`, and then watches the job. It returns once the job is stored. */
  async function storeAndWatch(job: NewJob, options: CallOptions): Promise<Watching> {
    const { invocation, policy, parent, canaries, play } = job;
    const need = needOfLaterRelease({ invocation, policy, parent, play });
    const rest = need
      ? jobStore.StoreAndWatchJob({ job: { job, parent, canaries, play } }, options)
      : jobs.RunJob({ job }, options);
    const { value: first } = await (need ? rest.next().catch(failAsTooOld(need)) : rest.next());
    return { first: first ?? undefined, rest };
  }

  /** The checks that need the members, or the mesh's modules or releases. */
  async function complete({ resolved, whyNobody: _, ...job }: Plan, call: Call): Promise<NewJob> {
    const { members, usesFacts } = resolved;
    const invocation = await withReleases(await withModules(job.invocation, file, forCaller(call)), call, peers);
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

  async function withGrant(job: NewJob, call: Call, offeredSha256?: string): Promise<NewJob> {
    const options = forCaller(call);
    const { deliveries, files } = job.invocation;
    const sha256 = contentsOf(job.invocation);
    if (sha256.length === 0 && !deliveries) return job;
    const request = { sha256, namedSha256: files, deliveries, members: job.members, sensitive: job.policy.sensitive };
    try {
      const isOnlyCode = files.length === 0 && !deliveries;
      const grantId = isOnlyCode
        ? await grants.idFor(request, call)
        : (await file.Grant({ ...request, offeredSha256 }, options)).grantId;
      return { ...job, grantId };
    } catch (error) {
      if (!hasCode(error, "RESOURCE_EXHAUSTED")) throw error;
      // Redis is full. A repeat of a stored job must still succeed, and without members CreateJob only looks for that.
      await store({ ...job, members: [] }, options).catch((second: unknown) => {
        throw hasCode(second, "NOT_FOUND") ? error : second;
      });
      return { ...job, members: [] };
    }
  }

  /**
   * Stores a job once it has passed every check and is in the audit log. A job with no members is
   * still passed on, but not logged: it may repeat a request whose members have since changed.
   */
  async function publish<Stored>(
    action: string,
    planned: Plan,
    call: Call,
    save: (job: NewJob, options: CallOptions) => Promise<Stored>,
    offeredFile?: string,
  ): Promise<Stored> {
    const options = forCaller(call);
    const { members } = planned.resolved;
    let { invocation } = planned;
    const entry = (): AuditEntryInit => auditEntryOf(action, { ...planned, invocation }, members, call);
    try {
      const job = await withGrant(await complete(planned, call), call, offeredFile);
      ({ invocation } = job);
      if (members.length > 0 && !planned.isAudited) await context.RecordAudit({ entries: [entry()] }, options);
      return await save(job, options);
    } catch (cause) {
      if (members.length === 0 && hasCode(cause, "NOT_FOUND")) throw noMembers(planned);
      const jobId = jobIdOf(expectCaller(call.caller, "token").uid, planned.requestId);
      const error = hasCode(cause, "ALREADY_EXISTS") ? requestIdReused(jobId, cause) : cause;
      const isLogged = members.length > 0 && error instanceof MusterError;
      throw isLogged ? new AuditedFailure(error, withFailure(entry(), error)) : error;
    }
  }

  return {
    async *Run(request, call) {
      const planned = await planJob("Run", request, call, peers);
      const { first, rest } = await publish("Run", planned, call, storeAndWatch, request.offeredFile);
      const { unknownIds, unknownKeys } = planned.resolved;
      try {
        yield { ...first, unknownIds, unknownKeys };
        yield* rest;
      } finally {
        await rest.return();
      }
    },

    async Publish(request, call) {
      const planned = await planJob(request.dryRun ? undefined : "Publish", request, call, peers);
      const { unknownIds, unknownKeys } = planned.resolved;
      if (!request.dryRun)
        return { ...(await publish("Publish", planned, call, store, request.offeredFile)), unknownIds, unknownKeys };
      // `--live` finds its members so. It needs no module, and so works while the file service is down.
      const isForTunnels = planned.invocation.function === "tunnel.command";
      const { members, canaries = 0 } = isForTunnels
        ? { ...planned, ...planned.resolved }
        : await complete(planned, call);
      if (members.length === 0) throw noMembers(planned);
      return { members: members.map((member, i) => ({ ...member, canary: i < canaries })), unknownIds, unknownKeys };
    },

    PublishAutomated: async (request, call) =>
      publish("Publish", await planAutomated(request, call, peers), call, store),

    RetryJob: async (request, call) => publish("RetryJob", await planRetry(request, call, peers), call, store),

    BeginPlay: async (request, call) => publish("BeginPlay", await planPlay(request, call, peers), call, store),
  };
}

/** A strict job with an unknown key is given no members, and so fails unless it repeats a job that is already stored. */
function noMembers({ target, policy, resolved: { unknownKeys }, whyNobody }: Plan): unknown {
  if (whyNobody) return whyNobody;
  return policy.strict && unknownKeys.length > 0 ? unknownKeysError(unknownKeys) : noMatchWithKeys(target, unknownKeys);
}

function requestIdReused(jobId: string, cause: unknown): MusterError {
  return new MusterError("ALREADY_EXISTS", messageOf(cause), { reason: "request_id_reused", details: { jobId } });
}
