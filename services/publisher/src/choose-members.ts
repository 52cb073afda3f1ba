import { messageOf, quote } from "@muster/base";
import {
  hasCode,
  invalid,
  type JobPolicy,
  MusterError,
  type ResolveTargetResponse,
  unknownKeysError,
} from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import { fromEarlierJob } from "./earlier-runs.ts";
import type { Peers } from "./peers.ts";
import { inTurns } from "./rollout-order.ts";

/** Whom a job is to run on. */
export interface Members {
  readonly resolved: ResolveTargetResponse;
  /** How many of the first members are canaries. */
  readonly canaries?: number;
  /** Why there are none. It is not thrown yet, since the request may repeat a job that is already stored. */
  readonly whyNobody?: unknown;
}

export const nobody: ResolveTargetResponse = {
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
  { isRetry }: { readonly isRetry: boolean },
  { context, jobs }: Peers,
  options: CallOptions,
): Promise<Members> {
  const none = (whyNobody: unknown): Members => ({ resolved: { ...resolved, members: [] }, whyNobody });
  let { members } = resolved;
  if (members.length === 0) return { resolved };
  try {
    if (fromJob && !isRetry) members = await fromEarlierJob(members, fromJob, jobs, options);
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return none(error);
    throw error;
  }
  if (!rollout) return { resolved: { ...resolved, members } };

  const { canary: target, order } = rollout;
  const matched = target ? await context.ResolveTarget({ target }, options).catch(blameCanary) : nobody;
  if (strict && matched.unknownKeys.length > 0) return none(unknownKeysError(matched.unknownKeys));
  const { canaries, members: ordered } = inTurns(members, order, new Set(matched.members.map(({ uid }) => uid)));
  // A retry has no canaries if they succeeded the first time.
  if (target && canaries === 0 && !isRetry) {
    return none(new MusterError("NOT_FOUND", `the canary target ${quote(target)} matches none of the job's members`));
  }
  const unknownIds = [...new Set([...resolved.unknownIds, ...matched.unknownIds])];
  const unknownKeys = [...resolved.unknownKeys, ...matched.unknownKeys];
  return { resolved: { ...resolved, members: ordered, unknownIds, unknownKeys }, canaries };
}

function blameCanary(error: unknown): never {
  throw hasCode(error, "INVALID_ARGUMENT") ? invalid(`the canary: ${messageOf(error)}`) : error;
}
