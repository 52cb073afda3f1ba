import { formatBytes, type JsonObject, quote } from "@muster/base";
import {
  apiLevel,
  enumOfWord,
  fromStruct,
  invalid,
  limits,
  type MemberRef,
  MusterError,
  meshTooOld,
  noMatchWithKeys,
  type ResolveTargetResponse,
  unknownKeysError,
} from "@muster/protocol";
import type { PlannedMember, Runbook } from "@muster/runbook";
import { inTurns } from "@muster/runtime";
import { idsNamedBy } from "@muster/targeting";
import type { CallOptions } from "@muster/transport";
import { explainOldPeer, type Peers } from "../peers.ts";
import type { Engine } from "../runbooks/engine.ts";
import type { PlanRecord } from "./record.ts";

export type ChosenMembers = Pick<PlanRecord, "members" | "stages" | "delegates">;

interface Rules {
  readonly limit: string;
  readonly sensitive: boolean;
  /** The caller may not read members' facts, and so must not learn them by trying limits. */
  readonly hidesFacts: boolean;
}

/** Fixes the members of a new execution. `options` have the runbook's authority. */
export async function chooseMembers(
  engine: Engine,
  runbook: Runbook,
  { limit, sensitive, hidesFacts }: Rules,
  { context }: Peers,
  options: CallOptions,
): Promise<ChosenMembers> {
  /** Strictly: a mistyped key or id must not shrink a deploy in silence. */
  async function resolve(target: string, mayUseFacts = true): Promise<ResolveTargetResponse> {
    const resolved = await context.ResolveTarget({ target, strict: true }, options).catch(explainOldPeer);
    if (resolved.apiLevel < apiLevel) throw meshTooOld("runbooks");
    if (resolved.usesFacts && !mayUseFacts) {
      throw new MusterError("PERMISSION_DENIED", "a runbook token's limit may choose only by ids and labels");
    }
    if (resolved.unknownKeys.length > 0) throw unknownKeysError(resolved.unknownKeys);
    const present = new Set(resolved.members.map(({ id }) => id));
    const named = idsNamedBy(target).filter((id) => !present.has(id));
    const others = named.length > 0 ? await context.ResolveTarget({ target: `L@${named.join()}` }, options) : undefined;
    const [unknown] = [...resolved.unknownIds, ...(others?.unknownIds ?? [])];
    if (unknown) throw new MusterError("NOT_FOUND", `there is no member ${unknown}`);
    return resolved;
  }
  const uidsOf = async (target: string, mayUseFacts?: boolean): Promise<Set<string>> =>
    new Set((await resolve(target, mayUseFacts)).members.map(({ uid }) => uid));

  const limited = limit === "" ? undefined : await uidsOf(limit, !hidesFacts);
  const members = new Map<string, { readonly position: number; readonly ref: MemberRef }>();
  const positionOf = (ref: MemberRef): number => {
    const known = members.get(ref.uid) ?? { position: members.size, ref };
    members.set(ref.uid, known);
    return known.position;
  };
  const stages: ChosenMembers["stages"][number][] = [];
  for (const stage of runbook.stages) {
    const resolved = await resolve(stage.target);
    if (resolved.members.length === 0) throw noMatchWithKeys(stage.target, []);
    if (sensitive) checkTrusted(stage.target, resolved);
    const own = resolved.members.filter(({ uid }) => limited?.has(uid) ?? true);
    const canary = stage.rollout?.canary;
    const canaryUids = canary === undefined ? new Set<string>() : await uidsOf(canary);
    if (canary !== undefined && !resolved.members.some(({ uid }) => canaryUids.has(uid))) {
      throw new MusterError("NOT_FOUND", `the canary target ${quote(canary)} matches none of the stage's members`);
    }
    const turns = inTurns(own, enumOfWord("ROLLOUT_ORDER", stage.rollout?.order ?? "unspecified"), canaryUids);
    stages.push({ members: turns.members.map(positionOf), canaries: turns.canaries });
  }
  if (members.size === 0) {
    throw new MusterError("NOT_FOUND", `the limit ${quote(limit)} matches none of the runbook's members`);
  }
  checkSize(runbook, members.size, stages);

  const ids = [...new Set(engine.actionsOf(runbook).flatMap(({ on }) => on ?? []))];
  const delegates = ids.length === 0 ? undefined : await resolve(`L@${ids.join()}`);
  if (sensitive && delegates) checkTrusted(ids.join(), delegates);
  const refs = [...members.values()].map(({ ref }) => ref);
  return {
    members: await withDetails(engine, runbook, refs, context, options),
    stages,
    delegates: Object.fromEntries(delegates?.members.map(({ id, uid }) => [id, uid]) ?? []),
  };
}

/** The rules for a sensitive job. */
function checkTrusted(target: string, { usesFacts, untrustedGateways }: ResolveTargetResponse): void {
  const refusal = (why: string): Error => invalid(`the runbook is given a secret, and ${quote(target)} ${why}`);
  if (usesFacts) throw refusal("chooses members by facts, which a member can forge: use ids or labels");
  if (untrustedGateways) throw refusal("has a context whose --gateway does not name agents by ids or labels");
}

function checkSize(runbook: Runbook, members: number, stages: ChosenMembers["stages"]): void {
  if (members > limits.membersPerExecution) {
    throw invalid(`the runbook's targets match ${members} members, and the limit is ${limits.membersPerExecution}`);
  }
  const steps = stages.reduce(
    (sum, stage, i) => sum + stage.members.length * (runbook.stages[i]?.steps.length ?? 0),
    0,
  );
  if (steps > limits.stepsPerExecution) {
    throw invalid(`that is ${steps} steps over all members, and the limit is ${limits.stepsPerExecution}: use --limit`);
  }
}

/** Adds the labels and the facts that expressions read, as they are now. */
async function withDetails(
  engine: Engine,
  runbook: Runbook,
  refs: readonly MemberRef[],
  context: Peers["context"],
  options: CallOptions,
): Promise<PlannedMember[]> {
  const [readsLabels, factNames] = [engine.isRead(runbook, "member", "labels"), engine.factsReadBy(runbook)];
  const details = new Map<string, { labels?: JsonObject; facts?: JsonObject }>();
  const pick = (facts: JsonObject): JsonObject =>
    factNames === "all"
      ? facts
      : Object.fromEntries(Object.entries(facts).filter(([name]) => factNames.includes(name)));
  let bytes = 0;
  for (let from = 0; (readsLabels || factNames.length > 0) && from < refs.length; from += limits.pageSize) {
    const ids = refs.slice(from, from + limits.pageSize).map(({ id }) => id);
    let pageToken = "";
    do {
      const page = await context.ListMembers({ target: `L@${ids.join()}`, pageToken }, options);
      for (const { uid, labels, facts } of page.members) {
        const own = { ...(readsLabels && { labels }), facts: pick(fromStruct(facts)) };
        bytes += JSON.stringify(own).length;
        details.set(uid, own);
      }
      if (bytes > limits.executionFactsBytes) {
        const most = formatBytes(limits.executionFactsBytes);
        throw invalid(`the labels and facts that the runbook reads are over the limit of ${most}: name single facts`);
      }
      pageToken = page.nextPageToken;
    } while (pageToken !== "");
  }
  return refs.map(({ id, uid }) => ({ id, uid, ...details.get(uid) }));
}
