import type {
  Arrival,
  Connection,
  Eviction,
  Hop,
  RemoveMembersResponse,
  ReportPresenceRequest,
  ResultReason,
} from "@muster/protocol";
import { Blobs, type Edits, editLimits, pairsOf, type RedisConnection, Script } from "@muster/runtime";
import addContextLua from "./lua/add-context.lua";
import findLua from "./lua/find-member.lua";
import joinLua from "./lua/join.lua";
import labelLua from "./lua/label-members.lua";
import readChangesLua from "./lua/read-changes.lua";
import removeLua from "./lua/remove-members.lua";
import presenceLua from "./lua/report-presence.lua";
import scanLua from "./lua/scan-members.lua";
import setGroupLua from "./lua/set-group.lua";

/** The version of all the context service's keys. */
export const storeFormat = 1;

/** Times are Unix milliseconds by Redis's clock. */
export interface StoredMember {
  readonly id: string;
  readonly uid: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  /** The names of reactors. */
  readonly finalizers?: Readonly<Record<string, true>>;
  readonly removing?: true;
  readonly revision?: number;
  /** The SHA-256 of its agent's public key. */
  readonly keyHash?: string;
  readonly joinedAt: number;
  /** The lease of the publisher that has its stream. Absent while it is away. */
  readonly lease?: string;
  readonly presenceChangedAt?: number;
  /** The number of its latest stream. */
  readonly connection?: number;
  /** When the publisher that had that stream fell silent, if that is how the stream ended. */
  readonly lastSeen?: { readonly at: number; readonly connection: number };
  /** Set from when it goes away until it is back, or its grace has run out. */
  readonly inGrace?: true;
  readonly version?: string;
  /** The agent's features, with commas between them. */
  readonly features?: string;
  readonly address?: string;
  /** The last process that was refused because another had the stream. */
  readonly clone?: { readonly address: string; readonly seenAt: number; readonly suspect: boolean };
  /** Set if it has no agent of its own. */
  readonly context?: StoredContext;
}

export interface StoredContext {
  readonly address: string;
  /** Empty if none was named, and any agent will do. */
  readonly gatewayTarget: string;
  readonly via: string;
  /** The whole route from the gateway. It begins with the hops of `via`. */
  readonly hops: readonly Hop[];
  /** A hash of the fields above, which tells a repeated request from a different one. */
  readonly digest: string;
}

type NewContext = Pick<StoredMember, "id" | "uid" | "labels" | "context">;

/** A member as it is now. `member` is absent if it was removed, and `factsJson` if its facts did not change. */
export interface MemberUpdate {
  readonly uid: string;
  readonly member: StoredMember | undefined;
  readonly factsJson: string | undefined;
}

/** What gateways have found when they tried a context. */
export interface Reachability {
  readonly seenAt?: number;
  readonly failure?: { readonly reason: ResultReason; readonly error: string; readonly at: number };
}

/** What is known of a member that changes too often for the log of changes. */
export interface Observation {
  readonly uid: string;
  readonly driftingFactsJson: string;
  readonly reachability: Reachability | undefined;
}

/** How far a reader has come: in the log of changes, and in the observations. */
export interface Position {
  readonly cursor: string;
  readonly serial: string;
}

export interface Changes {
  readonly position: Position;
  readonly observations: Observation[];
  readonly next: "done" | "more" | "reload";
  readonly nowMs: number;
  readonly members: MemberUpdate[];
  readonly groups: Map<string, string> | undefined;
}

export type AdmissionRow =
  | [verdict: "admitted", connection: number, id: string]
  | [verdict: "held", holderAddress: string, id: string]
  | [verdict: "removed"]
  | [verdict: "unknown"];

export type MemberStatus = [kind: "member", id: string] | [kind: "removed" | "unknown"];

interface JoinInput {
  readonly tokenHash: string;
  readonly id: string;
  readonly uid: string;
  readonly keyHash: string;
}

interface PresenceInput {
  lease: string;
  sequence: number;
  graceMs: number;
  crowded: boolean;
  address: string;
  departures: Connection[];
  arrivals: (Omit<Arrival, "instanceId" | "factsJson" | "driftingFactsJson" | "features"> & {
    instance: string;
    features: string;
    facts: number | undefined;
    drifting: number | undefined;
  })[];
  facts: {
    uid: string;
    context: string | undefined;
    facts: number | undefined;
    drifting: number | undefined;
    failure: object | undefined;
  }[];
}

type Row = [uid: string, member: string | null, facts: string | null];
type ObservationRow = [uid: string, driftingFacts: string | null, reachability: string | null];

const join = new Script<JoinInput, string>(joinLua).newWork();
const addContext = new Script<{ member: NewContext }, null>(addContextLua).newWork();
const find = new Script<{ uid: string }, MemberStatus>(findLua).unreplicated();
const label = new Script<{ uids: string[]; edits: Edits; limits: object }, string[]>(labelLua);
const remove = new Script<{ uids: string[]; force: boolean }, [string[], string[], string[]]>(removeLua);
const setGroup = new Script<{ name: string; target: string | undefined }, null>(setGroupLua);
const presence = new Script<PresenceInput, [AdmissionRow[], string[]] | null>(presenceLua);
const scan = new Script<{ cursor: string }, [string, Row[]]>(scanLua).unreplicated();
const readChanges = new Script<
  Position,
  [string, Changes["next"], number, Row[], string[] | null, ObservationRow[], string]
>(readChangesLua).unreplicated();

/** Members, their presence and groups in Redis. */
export class MemberStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Returns the member's uid. */
  join(joining: JoinInput): Promise<string> {
    return this.#redis.run(join, joining);
  }

  async addContext(member: NewContext): Promise<void> {
    await this.#redis.run(addContext, { member });
  }

  standingOf(uid: string): Promise<MemberStatus> {
    return this.#redis.run(find, { uid });
  }

  /** Returns the ids of those that changed. */
  edit(uids: string[], edits: Edits): Promise<string[]> {
    return this.#redis.run(label, { uids, edits, limits: editLimits });
  }

  async remove(uids: string[], force: boolean): Promise<RemoveMembersResponse> {
    const [ids, removedUids, removingIds] = await this.#redis.run(remove, { uids, force });
    return { ids, removedUids, removingIds };
  }

  /** Without a target, removes the group. */
  async setGroup(name: string, target: string | undefined): Promise<void> {
    await this.#redis.run(setGroup, { name, target });
  }

  /** Returns nothing if the lease has expired. */
  async reportPresence(
    { leaseId: lease, sequence, departures, arrivals, facts, crowded, peerAddress }: ReportPresenceRequest,
    graceMs: number,
  ): Promise<{ verdicts: AdmissionRow[]; evictions: Eviction[] } | undefined> {
    const blobs = new Blobs();
    const input: PresenceInput = {
      lease,
      sequence,
      graceMs,
      crowded,
      address: peerAddress,
      departures,
      arrivals: arrivals.map(({ instanceId, factsJson, driftingFactsJson, features, ...rest }) => ({
        ...rest,
        instance: instanceId,
        features: features.join(),
        facts: blobs.add(factsJson),
        drifting: blobs.add(driftingFactsJson),
      })),
      facts: facts.map(({ uid, contextUid, factsJson, driftingFactsJson, failure }) => ({
        uid,
        context: contextUid || undefined,
        facts: blobs.add(factsJson),
        drifting: blobs.add(driftingFactsJson),
        failure: failure ? { reason: failure.reason, error: failure.error } : undefined,
      })),
    };
    const reply = await this.#redis.run(presence, input, blobs);
    if (reply === null) return undefined;
    const evictions = pairsOf(reply[1]).map(([stream, reason]) => {
      const [uid = "", number] = stream.split(":");
      return { connection: { uid, number: Number(number) }, removed: reason === "removed" };
    });
    return { verdicts: reply[0], evictions };
  }

  async changesSince(after: Position): Promise<Changes> {
    const [cursor, next, nowMs, rows, groups, observed, serial] = await this.#redis.run(readChanges, after);
    return {
      position: { cursor, serial },
      observations: observed.map(toObservation),
      next,
      nowMs,
      members: rows.map(toUpdate),
      groups: groups ? new Map(pairsOf(groups)) : undefined,
    };
  }

  async *everyMember(): AsyncGenerator<MemberUpdate[]> {
    let cursor = "0";
    do {
      const [next, rows] = await this.#redis.run(scan, { cursor });
      yield rows.map(toUpdate);
      cursor = next;
    } while (cursor !== "0");
  }
}

function toUpdate([uid, member, facts]: Row): MemberUpdate {
  return { uid, member: member === null ? undefined : JSON.parse(member), factsJson: facts ?? undefined };
}

function toObservation([uid, driftingFacts, reachability]: ObservationRow): Observation {
  return {
    uid,
    driftingFactsJson: driftingFacts ?? "{}",
    reachability: reachability === null ? undefined : JSON.parse(reachability),
  };
}
