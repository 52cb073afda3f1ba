import { codecOf, type Invocation, limits, type MemberRef, type StatusWord } from "@muster/protocol";
import { Blobs, type Edits, editLimits, pairsOf, type RedisConnection, type Retention, Script } from "@muster/runtime";
import type { RunObserver } from "@muster/telemetry";
import { type EndedRuns, observeAll } from "./ended-runs.ts";
import cancelLua from "./lua/cancel-job.lua";
import countVisibleLua from "./lua/count-visible.lua";
import countWaitingLua from "./lua/count-waiting.lua";
import createLua from "./lua/create-job.lua";
import expireLua from "./lua/expire-jobs.lua";
import getLua from "./lua/get-job.lua";
import labelLua from "./lua/label-job.lua";
import listJobsLua from "./lua/list-jobs.lua";
import listOpenGrantsLua from "./lua/list-open-grants.lua";
import listRunsLua from "./lua/list-runs.lua";
import readEventsLua from "./lua/read-events.lua";
import readScopeFieldsLua from "./lua/read-scope-fields.lua";
import type { PayloadCipher } from "./payload-cipher.ts";
import {
  type NewJob,
  type ScopeFields,
  type StoredEvent,
  type StoredJob,
  scopeFieldsOf,
  secrecyOfArguments,
} from "./stored.ts";

export interface EventPage {
  readonly job: StoredJob;
  readonly events: { readonly cursor: string; readonly event: StoredEvent; readonly payload: Buffer | undefined }[];
  readonly cursor: string;
  readonly more: boolean;
}

export interface RunPage {
  readonly runs: { readonly uid: string; readonly id: string; readonly status: StatusWord }[];
  /** "0" after the last page. */
  readonly cursor: string;
}

type Created = "created" | "exists" | "empty";
type EventRow = [id: Buffer, event: Buffer, payload: Buffer | null];

const create = new Script<
  { job: NewJob; members: MemberRef[]; openRunsLimit: number; observe: boolean },
  [Created, EndedRuns]
>(createLua).newWork();
const cancel = new Script<{ job: string; observe: boolean }, [string, EndedRuns]>(cancelLua);
const label = new Script<{ job: string; edits: Edits; limits: object }, 0 | 1>(labelLua);
const countVisible = new Script<{ jobs: string[]; uids: string[] }, string[][]>(countVisibleLua).unreplicated();
const countWaiting = new Script<object, number>(countWaitingLua).unreplicated();
const expire = new Script<Retention, number>(expireLua);
const get = new Script<{ job: string }, [Buffer, Buffer, Buffer | null]>(getLua).unreplicated();
const listJobs = new Script<{ before: number | undefined; count: number }, string[]>(listJobsLua).unreplicated();
const listOpenGrants = new Script<object, string[]>(listOpenGrantsLua);
const listRuns = new Script<{ job: string; cursor: string }, [string, string[]]>(listRunsLua).unreplicated();
const readScopeFields = new Script<{ jobs: string[] }, [fields: Buffer | null, invocation: Buffer | null][]>(
  readScopeFieldsLua,
).unreplicated();
const readEvents = new Script<{ job: string; cursor: string; reader: string }, [Buffer, EventRow[], Buffer, number]>(
  readEventsLua,
);

const invocations = codecOf("Invocation");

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

  async create(job: NewJob, target: string, invocation: Invocation, members: MemberRef[]): Promise<Created> {
    const blobs = new Blobs();
    blobs.values.push(target, this.#cipher.encrypt(secrecyOfArguments(job), invocations.encode(invocation)));
    blobs.values.push(JSON.stringify(scopeFieldsOf(invocation)));
    const input = { job, members, openRunsLimit: limits.openRunsPerMember, observe: Boolean(this.#observe) };
    const [outcome, ended] = await this.#redis.run(create, input, blobs);
    observeAll(ended, this.#observe);
    return outcome;
  }

  async cancel(id: string): Promise<StoredJob> {
    const [job, ended] = await this.#redis.run(cancel, { job: id, observe: Boolean(this.#observe) });
    observeAll(ended, this.#observe);
    return JSON.parse(job);
  }

  /** Returns whether the job changed. */
  async edit(id: string, edits: Edits): Promise<boolean> {
    return (await this.#redis.run(label, { job: id, edits, limits: editLimits })) === 1;
  }

  async get(id: string, reader: string): Promise<{ job: StoredJob; invocation: Invocation | undefined }> {
    const [text, target, encrypted] = await this.#redis.runBinary(get, { job: id });
    const job: StoredJob = { ...JSON.parse(String(text)), target: String(target) };
    const secrecy = secrecyOfArguments(job);
    const readable = encrypted !== null && (!secrecy.sensitive || job.owner === reader);
    return { job, invocation: readable ? invocations.decode(this.#cipher.decrypt(secrecy, encrypted)) : undefined };
  }

  /** Undefined for a job that has expired, and for a job of the first release whose arguments are erased. */
  async scopeFieldsOf(jobs: readonly StoredJob[]): Promise<(ScopeFields | undefined)[]> {
    const rows = await this.#redis.runBinary(readScopeFields, { jobs: jobs.map(({ id }) => id) });
    return jobs.map((job, i) => {
      const [fields, encrypted] = rows[i] ?? [];
      if (fields) return JSON.parse(String(fields));
      return encrypted
        ? scopeFieldsOf(invocations.decode(this.#cipher.decrypt(secrecyOfArguments(job), encrypted)))
        : undefined;
    });
  }

  /** Newest first, from just before the job with that number. */
  async list(before: number | undefined, count: number): Promise<StoredJob[]> {
    return (await this.#redis.run(listJobs, { before, count })).map((text) => JSON.parse(text));
  }

  async listRuns(id: string, after: string): Promise<RunPage> {
    const [cursor, flat] = await this.#redis.run(listRuns, { job: id, cursor: after });
    return { cursor, runs: pairsOf(flat).map(([uid, run]) => ({ uid, ...JSON.parse(run) })) };
  }

  async readEvents(id: string, after: string, reader: string): Promise<EventPage> {
    const [text, rows, cursor, more] = await this.#redis.runBinary(readEvents, { job: id, cursor: after, reader });
    const job: StoredJob = JSON.parse(String(text));
    const events = rows.map(([cursor, event, payload]) => ({
      cursor: String(cursor),
      event: JSON.parse(String(event)),
      payload: payload === null ? undefined : this.#cipher.decrypt(job, payload),
    }));
    return { job, events, cursor: String(cursor), more: more === 1 };
  }

  /** For each job, how many of its runs on these members have each status. */
  async countRuns(jobs: string[], uids: string[]): Promise<Partial<Record<StatusWord, number>>[]> {
    const rows = await this.#redis.run(countVisible, { jobs, uids });
    return rows.map((flat) => Object.fromEntries(pairsOf(flat).map(([status, count]) => [status, Number(count)])));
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

/** Whether a job's arguments and output are kept from the token with this uid. */
export function isWithheld(job: StoredJob, reader: string): boolean {
  return job.sensitive && (job.erased === true || job.owner !== reader);
}
