import type { JsonObject } from "@muster/base";
import { byKey } from "@muster/runtime";
import { parseTarget, selectMembers } from "@muster/targeting";
import type { MemberStore, MemberUpdate, StoredMember } from "./member-store.ts";

/** A member as targets see it. Updated in place. */
export interface Entry {
  readonly id: string;
  labels: StoredMember["labels"];
  facts: JsonObject;
  factsBytes: number;
  stored: StoredMember;
}

export interface Selection {
  /** Sorted by id. */
  readonly members: Entry[];
  readonly unknownIds: string[];
  readonly usesFacts: boolean;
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
  readonly #byUid = new Map<string, Entry>();
  readonly #byId = new Map<string, Entry>();
  #sorted: Entry[] | undefined;
  #cursor = "";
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
    };
  }

  async selectUids(uids: readonly string[]): Promise<Selection> {
    await this.refresh();
    return { members: lookUp(this.#byUid, uids), unknownIds: [], usesFacts: false };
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

  /** As of the last refresh, by id. */
  everyone(): Entry[] {
    this.#sorted ??= [...this.#byUid.values()].sort(byId);
    return this.#sorted;
  }

  async #catchUp(): Promise<void> {
    for (;;) {
      const { cursor, next, nowMs, members, groups } = await this.#store.changesSince(this.#cursor);
      if (next === "reload") await this.#reload();
      for (const update of members) this.#apply(update);
      this.groups = groups ?? this.groups;
      this.nowMs = nowMs;
      this.#cursor = cursor;
      if (next === "done" || cursor === "") return;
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
    const entry = known ?? { id: member.id, labels: {}, facts: {}, factsBytes: 0, stored: member };
    entry.stored = member;
    entry.labels = member.labels;
    if (factsJson !== undefined) {
      entry.facts = JSON.parse(factsJson);
      entry.factsBytes = factsJson.length;
    }
    if (known) return;
    this.#byUid.set(uid, entry);
    this.#byId.set(entry.id, entry);
    this.#sorted = undefined;
  }
}

function lookUp(index: ReadonlyMap<string, Entry>, keys: readonly string[]): Entry[] {
  return [...new Set(keys)].flatMap((key) => index.get(key) ?? []).sort(byId);
}
