import type { JsonObject } from "@muster/base";
import { fromResultReason, fromStruct, type Member as MemberMessage, type Reason } from "@muster/protocol";
import { compact, pairsOrNothing, toIsoTime } from "./fields.ts";

/** Why a context could not be opened. */
export interface ContextFailure {
  /** `member_away`, `no_python` or `context_failed`. */
  readonly reason: Reason;
  /** The hop and the cause. A token with a scope is not told. */
  readonly error?: string;
  /** In RFC 3339. */
  readonly at: string;
}

export interface Member {
  readonly id: string;
  readonly online: boolean;
  /** Set while its agent is away, but may yet be back within the grace. */
  readonly inGrace?: true;
  /** Administrators set these, so they can be trusted. */
  readonly labels: Readonly<Record<string, string>>;
  /** The member reports these about itself, and can forge them. */
  readonly facts: JsonObject;
  /** The names of those facts that change all the time, if any. The log of changes leaves them out. */
  readonly driftingFacts?: readonly string[];
  /** Absent if it has none. */
  readonly annotations?: Readonly<Record<string, string>>;
  /** The reactors whose delete handlers must run before the member is removed, if any. */
  readonly finalizers?: readonly string[];
  /** Set while its removal waits for finalizers. */
  readonly removing?: true;
  /** Grows with each change. */
  readonly revision: number;
  /** Its agent's release, and the agent's optional features. */
  readonly version?: string;
  readonly features: readonly string[];
  /** Never reused, unlike the id. */
  readonly uid: string;
  /** When it last came online or went away, in RFC 3339. */
  readonly since?: string;
  /** When the mesh last heard from it. Absent for an agent that is connected now, and if it was never reached. */
  readonly lastSeen?: string;
  /** Set for a context whose last opening failed. */
  readonly failure?: ContextFailure;
  /** The address of a second process that keeps trying to connect with this member's certificate, if any. */
  readonly cloneAddress?: string;
  /** Set if it has no agent of its own. It is then online while one of its gateways is. */
  readonly context?: {
    readonly address: string;
    /** The agents that may open it. Empty if any may. */
    readonly gatewayTarget: string;
    /** The agent that the next job would go through, if any is online. */
    readonly gateway?: string;
    readonly via?: string;
  };
}

export function toMember({
  id,
  online,
  inGrace,
  labels,
  facts,
  annotations,
  finalizers,
  removing,
  revision,
  version,
  features,
  uid,
  presenceChangedAt,
  driftingFacts,
  lastSeenAt,
  failure,
  cloneAddress,
  context,
}: MemberMessage): Member {
  return compact({
    id,
    online,
    inGrace: inGrace || undefined,
    labels: pairsOrNothing(labels) ?? {},
    annotations: pairsOrNothing(annotations),
    finalizers: finalizers.length > 0 ? finalizers : undefined,
    removing: removing || undefined,
    revision,
    facts: fromStruct(facts),
    driftingFacts: driftingFacts.length > 0 ? driftingFacts : undefined,
    version: version || undefined,
    features,
    uid,
    since: toIsoTime(presenceChangedAt),
    lastSeen: toIsoTime(lastSeenAt),
    failure: failure
      ? compact({
          reason: fromResultReason(failure.reason) ?? "unknown",
          error: failure.error || undefined,
          at: toIsoTime(failure.failedAt) ?? "",
        })
      : undefined,
    cloneAddress: cloneAddress || undefined,
    context: context
      ? compact({ ...context, gateway: context.gateway || undefined, via: context.via || undefined })
      : undefined,
  });
}

/** The body that a reactor's handlers get: a line of `muster agents --json`, less what changes with no event. */
export type MemberLine = Pick<
  Member,
  "id" | "online" | "labels" | "facts" | "annotations" | "removing" | "cloneAddress"
>;

export function lineOf(member: Member): MemberLine {
  const { id, online, labels, annotations, removing, cloneAddress } = member;
  const drifting = new Set(member.driftingFacts);
  const facts = Object.fromEntries(Object.entries(member.facts).filter(([key]) => !drifting.has(key)));
  return compact({ id, online, labels, facts, annotations, removing, cloneAddress });
}
