import { isFinalState, limits, MusterError } from "@muster/protocol";
import type { Change, OutputChange, ParameterValues } from "@muster/runbook";
import { Blobs, type DataKey, type RedisConnection, Script } from "@muster/runtime";
import createLua from "../lua/create-execution.lua";
import deleteLua from "../lua/delete-execution.lua";
import listLua from "../lua/list-executions.lua";
import readLua from "../lua/read-execution.lua";
import updateLua from "../lua/update-execution.lua";
import type { Notice } from "../notifications/events.ts";
import type { ExecutionRecord, PlanRecord } from "./record.ts";

/** An execution as it was read. A write succeeds only if nobody else has written since. */
export interface Head {
  readonly revision: number;
  readonly record: ExecutionRecord;
}

/** How many entries of each list a reader has. A list that is left out is not read. */
export interface Cursors {
  readonly log?: number;
  readonly outputs?: number;
}

export interface Page extends Head {
  readonly plan: PlanRecord | undefined;
  /** Erased once the execution can never run again. */
  secrets(): ParameterValues;
  readonly changes: Change[];
  readonly outputs: OutputChange[];
  readonly cursors: Required<Cursors>;
  readonly hasMore: boolean;
}

export interface Update {
  readonly record: ExecutionRecord;
  readonly changes?: readonly Change[];
  readonly outputs?: readonly OutputChange[];
  readonly notices: readonly Notice[];
  /** Any other write has the execution's driver look at it. */
  readonly isByDriver?: boolean;
}

export type Index = "executions" | "executions:open" | `executions:of:${string}`;

type Notices = { notices: readonly Notice[]; limit: number };
type Text = string | null;

const create = new Script<Notices & { id: string; starter: string; hold: string | undefined }, string>(
  createLua,
).newWork();
const update = new Script<
  Notices & { id: string; revision: number; log: number[]; outputs: number[] } & Record<`is${string}`, boolean>,
  number
>(updateLua);
// A driver publishes the jobs that it reads of, so what it reads must outlast a failover.
const read = new Script<
  Cursors & { id: string; withPlan: boolean },
  [revision: number, record: string, plan: Text, secrets: Text, log: string[], outputs: string[], more: number] | null
>(readLua);
const list = new Script<
  ({ prefix: string } | { index: Index; before: string }) & { count: number },
  [string, string?][]
>(listLua).unreplicated();
const remove = new Script<{ id: string; revision: number; starter: string }, number>(deleteLua);

/** One entry of a list holds changes up to this size, and then one more. */
const entryLength = 32 * 1024;

export function noSuchExecution(id: string): MusterError {
  return new MusterError("NOT_FOUND", `there is no execution ${id}: it may have expired`);
}

export class ExecutionStore {
  readonly #redis: RedisConnection;
  readonly #key: DataKey;

  constructor(redis: RedisConnection, key: DataKey) {
    this.#redis = redis;
    this.#key = key;
  }

  /** Returns the record that has this id, which may be an earlier one. */
  async create(
    record: ExecutionRecord,
    { plan, secrets, hold }: { plan: PlanRecord; secrets: ParameterValues; hold: string | undefined },
    notices: readonly Notice[],
  ): Promise<ExecutionRecord> {
    const { id, starter } = record;
    const blobs = new Blobs();
    for (const value of [JSON.stringify(record), JSON.stringify(plan), this.#encrypt(id, secrets)]) blobs.add(value);
    const input = { id, starter: starter.uid, hold, notices, limit: limits.waitingMessages };
    return JSON.parse(await this.#redis.run(create, input, blobs));
  }

  async read(id: string, from: Cursors = {}, withPlan = false): Promise<Page | undefined> {
    const reply = await this.#redis.run(read, { id, ...from, withPlan });
    if (reply === null) return undefined;
    const [revision, record, plan, secrets, log, outputs, more] = reply;
    return {
      revision,
      record: JSON.parse(record),
      plan: plan ? JSON.parse(plan) : undefined,
      secrets: () => (secrets ? this.#key.decryptJson(`execution ${id}`, secrets) : {}),
      changes: log.flatMap((entry) => JSON.parse(entry)),
      outputs: outputs.flatMap((entry) => this.#key.decryptJson<OutputChange[]>(`execution ${id}`, entry)),
      cursors: { log: (from.log ?? 0) + log.length, outputs: (from.outputs ?? 0) + outputs.length },
      hasMore: more === 1,
    };
  }

  /** Returns how many entries each list has gained, or nothing if the revision is out of date. */
  async update(
    revision: number,
    { record, changes = [], outputs: added = [], notices, isByDriver = false }: Update,
  ): Promise<Required<Cursors> | undefined> {
    const { id, state } = record;
    const blobs = new Blobs();
    blobs.add(JSON.stringify(record));
    const log = entriesOf(changes).map((entry) => blobs.add(JSON.stringify(entry)) as number);
    const outputs = entriesOf(added).map((entry) => blobs.add(this.#encrypt(id, entry)) as number);
    const [isOpen, isForGood] = [!isFinalState(state), isFinalState(state) && state !== "failed"];
    const input = { id, revision, log, outputs, isOpen, isForGood, isByDriver, notices, limit: limits.waitingMessages };
    return (await this.#redis.run(update, input, blobs)) ? { log: log.length, outputs: outputs.length } : undefined;
  }

  /** Newest first. `next` is the `before` of the page after. */
  async list(index: Index, before: string, count: number): Promise<{ records: ExecutionRecord[]; next: string }> {
    const rows = await this.#redis.run(list, { index, before, count });
    const hasMore = rows.length > 0 && rows.at(-1)?.[1] === undefined;
    return { records: recordsIn(rows), next: hasMore ? (rows.at(-2)?.[0] ?? "") : "" };
  }

  async withPrefix(prefix: string, count: number): Promise<ExecutionRecord[]> {
    return recordsIn(await this.#redis.run(list, { prefix, count }));
  }

  /** Returns false if the revision is out of date. */
  async delete({ revision, record: { id, starter } }: Head): Promise<boolean> {
    return (await this.#redis.run(remove, { id, revision, starter: starter.uid })) === 1;
  }

  #encrypt(id: string, value: unknown): string {
    return this.#key.encryptJson(`execution ${id}`, value);
  }
}

function recordsIn(rows: readonly [string, string?][]): ExecutionRecord[] {
  return rows.flatMap(([, text]) => (text === undefined ? [] : JSON.parse(text)));
}

function entriesOf<Item>(items: readonly Item[]): Item[][] {
  const entries: Item[][] = [];
  let length = Number.POSITIVE_INFINITY;
  for (const item of items) {
    if (length > entryLength) [length] = [0, entries.push([])];
    entries.at(-1)?.push(item);
    length += JSON.stringify(item).length;
  }
  return entries;
}
