import { type Invocation, limits, type MemberRef, type StatusWord } from "@muster/protocol";
import { Blobs, type Edits, editLimits, pairsOf, type RedisConnection, type Retention, Script } from "@muster/runtime";
import type { RunObserver } from "@muster/telemetry";
import { type EndedRuns, observeAll } from "./ended-runs.ts";
import cancelLua from "./lua/cancel-job.lua";
import checkInstallLua from "./lua/check-install.lua";
import countVisibleLua from "./lua/count-visible.lua";
import countWaitingLua from "./lua/count-waiting.lua";
import createLua from "./lua/create-job.lua";
import expireLua from "./lua/expire-jobs.lua";
import getLua from "./lua/get-job.lua";
import labelLua from "./lua/label-job.lua";
import listOpenGrantsLua from "./lua/list-open-grants.lua";
import listRunsLua from "./lua/list-runs.lua";
import pauseLua from "./lua/pause-job.lua";
import readChangedRunsLua from "./lua/read-changed-runs.lua";
import readScopeFieldsLua from "./lua/read-scope-fields.lua";
import type { PayloadCipher } from "./payload-cipher.ts";
import {
  type NewJob,
  type ScopeFields,
  type StoredJob,
  type StoredRun,
  scopeFieldsOf,
  secrecyOfArguments,
} from "./stored.ts";
import { decodeInvocation, decodeKeptCall, encodeInvocation, encodeKeptCall, type KeptCall } from "./stored-call.ts";

/** A job and its arguments, whoever may read them. */
export interface WholeJob {
  readonly job: StoredJob;
  /** Undefined once it has been erased. */
  invocation(): Invocation | undefined;
  /** Undefined unless the job is a module's, and not sensitive. */
  kept(): KeptCall | undefined;
}

export type IdentifiedRun = StoredRun & { readonly uid: string };

export interface RunPage {
  readonly runs: IdentifiedRun[];
  /** "0" after the last page. */
  readonly cursor: string;
}

interface ChangedRuns {
  readonly job: StoredJob;
  readonly runs: IdentifiedRun[];
  readonly cursor: string;
  readonly more: boolean;
}

export interface JobToCreate {
  readonly job: NewJob;
  readonly target: string;
  readonly invocation: Invocation;
  readonly members: MemberRef[];
  readonly kept?: KeptCall | undefined;
  /** Whether the first release must never see it. */
  readonly needsUpgrade?: boolean;
  /** The leases whose orders this replica delivers. */
  readonly ownLeases?: readonly string[];
}

/** An order for one of `ownLeases`, which nobody has been told of. `after` is the id of the entry before it. */
export type HandedOrder = [lease: string, after: string, id: string, connections: string, route: string];

/** See lua/create-job.lua. */
export type Creation =
  | { readonly outcome: "created"; readonly job: StoredJob; readonly order: HandedOrder | undefined }
  | { readonly outcome: "exists" | "empty" | "orphan" | "old" };

const create = new Script<
  Pick<JobToCreate, "job" | "members" | "needsUpgrade"> & {
    ownLeases: object;
    openRunsLimit: number;
    observe: boolean;
  },
  [Creation["outcome"], EndedRuns, job?: string, order?: HandedOrder]
>(createLua).newWork();
const cancel = new Script<{ job: string; observe: boolean }, [string, EndedRuns]>(cancelLua);
const pause = new Script<{ job: string; paused: boolean; observe: boolean }, [string, EndedRuns]>(pauseLua);
const label = new Script<{ job: string; edits: Edits; limits: object }, 0 | 1>(labelLua);
const checkInstall = new Script<{ job: string; uid: string; gateway: string }, 0 | 1>(checkInstallLua).unreplicated();
const countVisible = new Script<{ jobs: string[]; uids: string[] }, string[][]>(countVisibleLua).unreplicated();
const countWaiting = new Script<object, number>(countWaitingLua).unreplicated();
const expire = new Script<Retention, number>(expireLua);
const get = new Script<{ job: string }, [Buffer, Buffer, Buffer | null, Buffer | null]>(getLua).unreplicated();
const listOpenGrants = new Script<object, string[]>(listOpenGrantsLua);
const listRuns = new Script<{ job: string; cursor: string }, [string, string[]]>(listRunsLua).unreplicated();
const readChangedRuns = new Script<{ job: string; cursor: string }, [string, string[], string, number]>(
  readChangedRunsLua,
).unreplicated();
const readScopeFields = new Script<{ jobs: string[] }, [fields: Buffer | null, invocation: Buffer | null][]>(
  readScopeFieldsLua,
).unreplicated();

/** Jobs in Redis, as their callers see them. Sensitive data is encrypted on the way in and decrypted on the way out. */
export class JobStore {
  readonly #redis: RedisConnection;
  readonly #cipher: PayloadCipher;
  readonly #observe: RunObserver | undefined;

  constructor(redis: RedisConnection, cipher: PayloadCipher, observe?: RunObserver) {
    this.#observe = observe;
    this.#redis = redis;
    this.#cipher = cipher;
  }

  async create({
    job,
    target,
    invocation,
    members,
    kept,
    needsUpgrade,
    ownLeases = [],
  }: JobToCreate): Promise<Creation> {
    const blobs = new Blobs();
    blobs.values.push(target, this.#cipher.encrypt(secrecyOfArguments(job), encodeInvocation(invocation)));
    blobs.values.push(JSON.stringify(scopeFieldsOf(invocation)));
    if (kept) blobs.add(this.#cipher.encrypt(secrecyOfArguments(job), encodeKeptCall(kept)));
    const input = {
      job,
      members,
      needsUpgrade,
      ownLeases: Object.fromEntries(ownLeases.map((lease) => [lease, true])),
      openRunsLimit: limits.openRunsPerMember,
      observe: Boolean(this.#observe),
    };
    const [outcome, ended, stored = "", order] = await this.#redis.run(create, input, blobs);
    observeAll(ended, this.#observe);
    return outcome === "created" ? { outcome, job: JSON.parse(stored), order } : { outcome };
  }

  async cancel(id: string): Promise<StoredJob> {
    const [job, ended] = await this.#redis.run(cancel, { job: id, observe: Boolean(this.#observe) });
    observeAll(ended, this.#observe);
    return JSON.parse(job);
  }

  async setPaused(id: string, paused: boolean): Promise<StoredJob> {
    const [job, ended] = await this.#redis.run(pause, { job: id, paused, observe: Boolean(this.#observe) });
    observeAll(ended, this.#observe);
    return JSON.parse(job);
  }

  /** Returns whether the job changed. */
  async edit(id: string, edits: Edits): Promise<boolean> {
    return (await this.#redis.run(label, { job: id, edits, limits: editLimits })) === 1;
  }

  async get(id: string): Promise<WholeJob> {
    const [text, target, whole, kept] = await this.#redis.runBinary(get, { job: id });
    const job: StoredJob = { ...JSON.parse(String(text)), target: String(target) };
    const decrypt = (encrypted: Buffer): Buffer => this.#cipher.decrypt(secrecyOfArguments(job), encrypted);
    return {
      job,
      invocation: () => (whole ? decodeInvocation(decrypt(whole)) : undefined),
      kept: () => (kept ? decodeKeptCall(decrypt(kept)) : undefined),
    };
  }

  /** Undefined for a job that has expired, and for a job of the first release whose arguments are erased. */
  async scopeFieldsOf(jobs: readonly StoredJob[]): Promise<(ScopeFields | undefined)[]> {
    const rows = await this.#redis.runBinary(readScopeFields, { jobs: jobs.map(({ id }) => id) });
    return jobs.map((job, i) => {
      const [fields, encrypted] = rows[i] ?? [];
      if (fields) return JSON.parse(String(fields));
      return encrypted
        ? scopeFieldsOf(decodeInvocation(this.#cipher.decrypt(secrecyOfArguments(job), encrypted)))
        : undefined;
    });
  }

  async listRuns(id: string, after: string): Promise<RunPage> {
    const [cursor, flat] = await this.#redis.run(listRuns, { job: id, cursor: after });
    return { cursor, runs: parseRuns(flat) };
  }

  /** A run may be there twice. */
  async allRuns(id: string): Promise<IdentifiedRun[]> {
    const pages: RunPage[] = [];
    do pages.push(await this.listRuns(id, pages.at(-1)?.cursor ?? "0"));
    while (pages.at(-1)?.cursor !== "0");
    return pages.flatMap(({ runs }) => runs);
  }

  /** The runs that have started or ended since the cursor of an event. An empty cursor stands for the last event. */
  async changedRuns(id: string, after: string): Promise<ChangedRuns> {
    const [job, flat, cursor, more] = await this.#redis.run(readChangedRuns, { job: id, cursor: after });
    return { job: JSON.parse(job), runs: parseRuns(flat), cursor, more: more === 1 };
  }

  /** For each job, how many of its runs on these members have each status. */
  async countRuns(jobs: string[], uids: string[]): Promise<Partial<Record<StatusWord, number>>[]> {
    const rows = await this.#redis.run(countVisible, { jobs, uids });
    return rows.map((flat) => Object.fromEntries(pairsOf(flat).map(([status, count]) => [status, Number(count)])));
  }

  async isInstalling(job: string, uid: string, gateway: string): Promise<boolean> {
    return (await this.#redis.run(checkInstall, { job, uid, gateway })) === 1;
  }

  countWaiting(): Promise<number> {
    return this.#redis.run(countWaiting, {});
  }

  openGrants(): Promise<string[]> {
    return this.#redis.run(listOpenGrants, {});
  }

  async expire({ retentionMs, sensitiveRetentionMs }: Retention): Promise<void> {
    while ((await this.#redis.run(expire, { retentionMs, sensitiveRetentionMs })) === 1);
  }
}

function parseRuns(flat: readonly string[]): IdentifiedRun[] {
  return pairsOf(flat).map(([uid, run]) => ({ uid, ...JSON.parse(run) }));
}
