import { createHash } from "node:crypto";
import { quote } from "@muster/base";
import { codecOf, limits, MusterError, type ScheduleSpec } from "@muster/protocol";
import { type DataKey, type PageRequest, type RedisConnection, Script } from "@muster/runtime";
import { listRecords } from "../list-records.ts";
import findOwnedLua from "../lua/find-owned.lua";
import getLua from "../lua/get-schedule.lua";
import putLua from "../lua/put-schedule.lua";
import removeLua from "../lua/remove-schedule.lua";
import type { Notice } from "../notifications/events.ts";
import type { LedgerEntry, ScheduleRecord } from "./record.ts";

export type ScheduleAction = Pick<ScheduleSpec, "job" | "runbook">;

/** A schedule as it was read. A write succeeds only if nobody else has written since. */
export interface StoredSchedule {
  readonly revision: number;
  readonly record: ScheduleRecord;
  action(): ScheduleAction;
  /** Newest first. */
  readonly entries: LedgerEntry[];
}

export interface ScheduleUpdate {
  readonly record: ScheduleRecord;
  readonly entries: readonly LedgerEntry[];
  readonly notices: readonly Notice[];
}

export interface WriteOptions {
  /** For an edit. `hold` keeps the action's files. */
  readonly edit?: { readonly action: ScheduleAction; readonly hold: string | undefined } | undefined;
  /** Any other write has the schedule's driver look at it. */
  readonly isByDriver?: boolean;
}

const specs = codecOf("ScheduleSpec");

// A driver starts the slots that it reads of, so what it reads must outlast a failover.
const get = new Script<{ name: string; count: number; before: string }, [number, string, string, string[]] | null>(
  getLua,
);
const put = new Script<object, number>(putLua);
const add = new Script<object, number>(putLua).newWork();
const remove = new Script<{ name: string; revision: number }, number>(removeLua);
const findOwned = new Script<{ owner: string }, string | null>(findOwnedLua).unreplicated();

export function noSuchSchedule(name: string): MusterError {
  return new MusterError("NOT_FOUND", `there is no schedule ${quote(name)}: see \`muster schedule list\``);
}

/** Stands for the token or the sign-in that the schedule depends on, if it depends on one. */
export function ownerKeyOf({ owner: { uid, role, scope }, meshOwned, paused }: ScheduleRecord): string | undefined {
  if (meshOwned || paused === "orphaned") return undefined;
  return createHash("sha256")
    .update(JSON.stringify([uid, role, scope]))
    .digest("hex")
    .slice(0, 24);
}

export class ScheduleStore {
  readonly #redis: RedisConnection;
  readonly #key: DataKey;

  constructor(redis: RedisConnection, key: DataKey) {
    this.#redis = redis;
    this.#key = key;
  }

  /** With so many entries of its ledger, from before a time. */
  async get(name: string, count = 0, before = ""): Promise<StoredSchedule | undefined> {
    const reply = await this.#redis.run(get, { name, count, before });
    if (reply === null) return undefined;
    const [revision, record, action, entries] = reply;
    return {
      revision,
      record: JSON.parse(record),
      action: () => specs.decode(this.#key.decrypt(`schedule ${name}`, Buffer.from(action, "base64"))),
      entries: entries.map((text) => JSON.parse(text)),
    };
  }

  /** `revision` is 0 for a new schedule. Returns the new revision, or 0 if the given one is out of date. */
  put(
    revision: number,
    { record, entries, notices }: ScheduleUpdate,
    { edit, isByDriver }: WriteOptions,
  ): Promise<number> {
    const { name } = record;
    return this.#redis.run(edit ? add : put, {
      name,
      revision,
      record: JSON.stringify(record),
      action: edit && this.#key.encrypt(`schedule ${name}`, specs.encode(edit.action)).toString("base64"),
      hold: edit?.hold,
      owner: ownerKeyOf(record),
      entries: entries.map((entry) => [entry.at, JSON.stringify(entry)]),
      missed: entries.filter(({ outcome }) => outcome === "missed").length,
      notices,
      isByDriver,
      limits: { schedules: limits.schedules, entries: limits.ledgerEntries, messages: limits.waitingMessages },
    });
  }

  list(request: PageRequest & { prefix: string }): Promise<{ records: ScheduleRecord[]; nextPageToken: string }> {
    return listRecords(this.#redis, "schedule", request);
  }

  /** Returns false if the revision is out of date. */
  async remove({ revision, record: { name } }: StoredSchedule): Promise<boolean> {
    return (await this.#redis.run(remove, { name, revision })) === 1;
  }

  /** The name of any one schedule that has this `ownerKeyOf`. */
  async findOwned(owner: string): Promise<string | undefined> {
    return (await this.#redis.run(findOwned, { owner })) ?? undefined;
  }
}
