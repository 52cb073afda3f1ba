import type { JsonObject } from "@muster/base";
import { fromStruct, type Member as MemberMessage } from "@muster/protocol";
import { compact, pairsOrNothing, toIsoTime } from "./fields.ts";

export interface Member {
  readonly id: string;
  readonly online: boolean;
  /** Set while its agent is away, but may yet be back within the grace. */
  readonly inGrace?: true;
  /** Administrators set these, so they can be trusted. */
  readonly labels: Readonly<Record<string, string>>;
  /** The member reports these about itself, and can forge them. */
  readonly facts: JsonObject;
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
    version: version || undefined,
    features,
    uid,
    since: toIsoTime(presenceChangedAt),
    cloneAddress: cloneAddress || undefined,
    context: context
      ? compact({ ...context, gateway: context.gateway || undefined, via: context.via || undefined })
      : undefined,
  });
}

/** A line of `muster agents --json`, and the body that a reactor's handlers get. */
export type MemberLine = Pick<
  Member,
  "id" | "online" | "labels" | "facts" | "annotations" | "removing" | "cloneAddress"
>;

export function lineOf({ id, online, labels, facts, annotations, removing, cloneAddress }: Member): MemberLine {
  return compact({ id, online, labels, facts, annotations, removing, cloneAddress });
}
