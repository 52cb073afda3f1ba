import { fromMs, type MemberInit, type MemberRefInit, toStruct } from "@muster/protocol";
import { type Caller, scopeOf } from "@muster/runtime";
import type { Entry } from "./directory.ts";

/** A refused clone tries again at least every 30 s, so one that has been quiet this long is gone. */
const cloneMemoryMs = 60_000;

export function isOnline(entry: Entry, gateways: readonly Entry[]): boolean {
  return (gateways[0] ?? entry).stored.lease !== undefined;
}

export function toRef(entry: Entry, gateways: readonly Entry[]): MemberRefInit {
  const { id, uid, context } = entry.stored;
  const ref = { id, uid, online: isOnline(entry, gateways) };
  return context ? { ...ref, hops: [...context.hops], gatewayUids: gateways.map(({ stored }) => stored.uid) } : ref;
}

export function toMessage(entry: Entry, gateways: readonly Entry[], nowMs: number, reader: Caller): MemberInit {
  const { stored, facts } = entry;
  const { id, uid, labels, annotations, removing, revision, version, address, clone, context } = stored;
  const online = isOnline(entry, gateways);
  // A context's route names other members, which a token with a scope may not see.
  const hidesRoute = Boolean(scopeOf(reader)?.target);
  const failure = entry.reachability?.failure;
  return {
    id,
    uid,
    labels,
    annotations,
    finalizers: Object.keys(stored.finalizers ?? {}).sort(),
    removing,
    revision,
    version,
    address,
    online,
    inGrace: !online && stored.inGrace,
    context:
      context && (hidesRoute ? { address: context.address } : { ...context, gateway: online ? gateways[0]?.id : "" }),
    features: stored.features?.split(",").filter(Boolean),
    facts: toStruct(facts),
    driftingFacts: [...entry.driftingKeys],
    lastSeenAt: fromMs(lastSeenOf(entry)),
    failure: failure && {
      reason: failure.reason,
      error: hidesRoute ? "" : failure.error,
      failedAt: fromMs(failure.at),
    },
    joinedAt: fromMs(stored.joinedAt),
    presenceChangedAt: fromMs(stored.presenceChangedAt),
    cloneAddress: clone?.suspect && nowMs - clone.seenAt < cloneMemoryMs ? clone.address : "",
  };
}

function lastSeenOf({ stored, reachability }: Entry): number | undefined {
  const { context, lease, lastSeen, connection, presenceChangedAt } = stored;
  if (context) return reachability?.seenAt;
  if (lease !== undefined) return undefined;
  // A replica of the first release leaves `lastSeen` as it was when a later stream ends.
  return lastSeen && lastSeen.connection === connection ? lastSeen.at : presenceChangedAt;
}
