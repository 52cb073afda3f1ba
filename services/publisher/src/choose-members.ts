import { messageOf, quote } from "@muster/base";
import {
  type ErrorCode,
  hasCode,
  invalid,
  type Job,
  type JobPolicy,
  MusterError,
  type ResolveTargetResponse,
  unknownKeysError,
} from "@muster/protocol";
import { inTurns } from "@muster/runtime";
import type { CallOptions } from "@muster/transport";
import { allRuns, fromEarlierJob } from "./earlier-runs.ts";
import type { Peers } from "./peers.ts";

/** Whom a job is to run on. */
export interface Members {
  readonly resolved: ResolveTargetResponse;
  /** How many of the first members are canaries. */
  readonly canaries?: number;
  /** Why there are none. It is not thrown yet, since the request may repeat a job that is already stored. */
  readonly whyNobody?: unknown;
}

const nobody: ResolveTargetResponse = {
  members: [],
  unknownIds: [],
  usesFacts: false,
  untrustedGateways: false,
  unknownKeys: [],
  apiLevel: 0,
};

/** Narrows a target's members to those of an earlier job, and puts a rollout's members in their order. */
export async function chooseMembers(
  resolved: ResolveTargetResponse,
  { fromJob, rollout, strict }: JobPolicy,
  { context, jobs }: Peers,
  options: CallOptions,
): Promise<Members> {
  const none = (whyNobody: unknown): Members => ({ resolved: { ...resolved, members: [] }, whyNobody });
  let { members } = resolved;
  if (members.length === 0) return { resolved };
  try {
    if (fromJob) members = await fromEarlierJob(members, fromJob, jobs, options);
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return none(error);
    throw error;
  }
  if (!rollout) return { resolved: { ...resolved, members } };

  const { canary: target, order } = rollout;
  const matched = target ? await context.ResolveTarget({ target }, options).catch(blameCanary) : nobody;
  if (strict && matched.unknownKeys.length > 0) return none(unknownKeysError(matched.unknownKeys));
  const { canaries, members: ordered } = inTurns(members, order, new Set(matched.members.map(({ uid }) => uid)));
  if (target && canaries === 0) {
    return none(new MusterError("NOT_FOUND", `the canary target ${quote(target)} matches none of the job's members`));
  }
  const unknownIds = [...new Set([...resolved.unknownIds, ...matched.unknownIds])];
  const unknownKeys = [...resolved.unknownKeys, ...matched.unknownKeys];
  return { resolved: { ...resolved, members: ordered, unknownIds, unknownKeys }, canaries };
}

/** The members whose runs in an earlier job did not succeed. Those that were its canaries go first again. */
export async function chooseForRetry(
  earlier: Job,
  includeLost: boolean,
  { context, jobs }: Peers,
  options: CallOptions,
): Promise<Members> {
  const none = (code: ErrorCode, why: string): Members => ({
    resolved: nobody,
    whyNobody: new MusterError(code, `the job ${earlier.id} ${why}`),
  });
  const runs = (await allRuns(jobs, earlier.id, options)).filter(({ status }) => status !== "RUN_STATUS_SUCCEEDED");
  const uids = runs.filter(({ status }) => includeLost || status !== "RUN_STATUS_LOST").map(({ uid }) => uid);
  const resolved = uids.length > 0 ? await context.ResolveTarget({ uids }, options) : nobody;
  const lost = "may have run, and are left out unless asked for";
  if (resolved.members.length === 0) {
    return none(
      "NOT_FOUND",
      `has no member left to retry${uids.length < runs.length ? `; its lost runs ${lost}` : ""}`,
    );
  }
  const { rollout } = earlier.policy ?? {};
  if (!rollout) return { resolved };

  const owed = runs.filter(({ canary }) => canary);
  const chosen = new Set(resolved.members.map(({ uid }) => uid));
  const missing = owed.find(({ uid }) => !chosen.has(uid));
  if (missing) {
    const why = uids.includes(missing.uid) ? "it is no longer a member" : `its run is lost, and lost runs ${lost}`;
    return none("FAILED_PRECONDITION", `cannot be retried without its canary ${missing.agent}: ${why}`);
  }
  const { canaries, members } = inTurns(resolved.members, rollout.order, new Set(owed.map(({ uid }) => uid)));
  return { resolved: { ...resolved, members }, canaries };
}

function blameCanary(error: unknown): never {
  throw hasCode(error, "INVALID_ARGUMENT") ? invalid(`the canary: ${messageOf(error)}`) : error;
}
