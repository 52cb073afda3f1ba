import type { JsonObject } from "@muster/base";
import { byKey } from "@muster/runtime";
import { type KeyUse, parseTarget, selectMembers } from "@muster/targeting";
import type { MemberStore, MemberUpdate, Observation, Position, Reachability, StoredMember } from "./member-store.ts";

/** A member as targets see it. Updated in place. */
export interface Entry {
  readonly id: string;
  labels: StoredMember["labels"];
  /** All of its facts, those that drift included. */
  facts: JsonObject;
  factsBytes: number;
  /** The names of the facts that drift. */
  driftingKeys: readonly string[];
  stored: StoredMember;
  reachability?: Reachability | undefined;
}

/** Facts as they were parsed, with the size of their JSON. */
interface FactSet {
  readonly values: JsonObject;
  readonly bytes: number;
}

/** An entry with the two sets of facts that its own are made of. */
interface FullEntry extends Entry {
  steady: FactSet;
  drifting: FactSet;
}

const noFacts: FactSet = { values: {}, bytes: 0 };

export interface Selection {
  /** Sorted by id. */
  readonly members: Entry[];
  readonly unknownIds: string[];
  readonly usesFacts: boolean;
  readonly keys: readonly KeyUse[];
}

const byId = byKey((entry: Entry) => entry.id);

/**
 * A copy of the members and groups, so that a target is matched in memory. It is never stale:
 * each use first reads the changes since the last, which costs one round trip when there are none.
 */
export class Directory {
  /** Redis's clock at the last refresh. */
  nowMs = 0;
  groups: ReadonlyMap<string, string> = new Map();
  readonly #store: MemberStore;
  readonly #byUid = new Map<string, FullEntry>();
  readonly #byId = new Map<string, Entry>();
  #sorted: Entry[] | undefined;
  #position: Position = { cursor: "", serial: "0" };
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(store: MemberStore) {
    this.#store = store;
  }

  async select(text: string, signal: AbortSignal): Promise<Selection> {
    await this.refresh();
    const target = parseTarget(text, this.groups);
    const candidates = target.onlyIds ? lookUp(this.#byId, target.onlyIds) : this.everyone();
    return {
      members: await selectMembers(target, candidates, signal),
      unknownIds: target.listedIds.filter((id) => !this.#byId.has(id)),
      usesFacts: target.usesFacts,
      keys: target.keys,
    };
  }

  async selectUids(uids: readonly string[]): Promise<Selection> {
    await this.refresh();
    return { members: lookUp(this.#byUid, uids), unknownIds: [], usesFacts: false, keys: [] };
  }

  /** A read that began before this call might miss a change, so callers wait for the next read, and share it. */
  refresh(): Promise<void> {
    if (this.#next === undefined) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return this.#catchUp();
      });
      this.#running = this.#next.catch(() => {});
    }
    return this.#next;
  }

  /** As of the last refresh. */
  find(uid: string): Entry | undefined {
    return this.#byUid.get(uid);
  }

  /** A member's facts less those that drift, as of the last refresh. */
  steadyFactsOf(uid: string): JsonObject | undefined {
    return this.#byUid.get(uid)?.steady.values;
  }

  /** As of the last refresh, by id. */
  everyone(): Entry[] {
    this.#sorted ??= [...this.#byUid.values()].sort(byId);
    return this.#sorted;
  }

  async #catchUp(): Promise<void> {
    for (;;) {
      const { position, next, nowMs, members, groups, observations } = await this.#store.changesSince(this.#position);
      if (next === "reload") await this.#reload();
      for (const update of members) this.#apply(update);
      for (const observation of observations) this.#observe(observation);
      this.groups = groups ?? this.groups;
      this.nowMs = nowMs;
      this.#position = position;
      if (next === "done" || position.cursor === "") return;
    }
  }

  async #reload(): Promise<void> {
    const gone = new Set(this.#byUid.keys());
    for await (const page of this.#store.everyMember()) {
      for (const update of page) {
        this.#apply({ ...update, factsJson: update.factsJson ?? "{}" });
        gone.delete(update.uid);
      }
    }
    for (const uid of gone) this.#apply({ uid, member: undefined, factsJson: undefined });
  }

  #apply({ uid, member, factsJson }: MemberUpdate): void {
    const known = this.#byUid.get(uid);
    if (member === undefined) {
      this.#byUid.delete(uid);
      if (known && this.#byId.get(known.id) === known) this.#byId.delete(known.id);
      this.#sorted = undefined;
      return;
    }
    const entry = known ?? newEntry(member);
    entry.stored = member;
    entry.labels = member.labels;
    if (factsJson !== undefined) {
      entry.steady = parseFacts(factsJson);
      mergeFacts(entry);
    }
    if (known) return;
    this.#byUid.set(uid, entry);
    this.#byId.set(entry.id, entry);
    this.#sorted = undefined;
  }

  #observe({ uid, driftingFactsJson, reachability }: Observation): void {
    // A replica of the first release removes a member and leaves its observations.
    const entry = this.#byUid.get(uid);
    if (entry === undefined) return;
    entry.reachability = reachability;
    entry.drifting = parseFacts(driftingFactsJson);
    mergeFacts(entry);
  }
}

function newEntry(stored: StoredMember): FullEntry {
  const { id, labels } = stored;
  return { id, labels, stored, facts: {}, factsBytes: 0, driftingKeys: [], steady: noFacts, drifting: noFacts };
}

function parseFacts(json: string): FactSet {
  return { values: JSON.parse(json), bytes: json.length };
}

function mergeFacts(entry: FullEntry): void {
  const { steady, drifting } = entry;
  const added = Object.entries(drifting.values).filter(([key]) => !Object.hasOwn(steady.values, key));
  entry.facts = { ...steady.values, ...Object.fromEntries(added) };
  entry.factsBytes = steady.bytes + drifting.bytes;
  entry.driftingKeys = added.map(([key]) => key);
}

function lookUp(index: ReadonlyMap<string, Entry>, keys: readonly string[]): Entry[] {
  return [...new Set(keys)].flatMap((key) => index.get(key) ?? []).sort(byId);
}
