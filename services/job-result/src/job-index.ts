import { type RedisConnection, Script } from "@muster/runtime";
import findIdsLua from "./lua/find-ids.lua";
import findJobsLua from "./lua/find-jobs.lua";
import listJobsLua from "./lua/list-jobs.lua";
import readJobsLua from "./lua/read-jobs.lua";
import type { StoredJob, StoredRun } from "./stored.ts";

/** What the indexes can select by. */
export interface IndexFilter {
  readonly member?: string | undefined;
  readonly labels?: Readonly<Record<string, string>>;
  readonly parent?: string | undefined;
  readonly topLevel: boolean;
  /** In Unix milliseconds. */
  readonly sinceMs: number | undefined;
  readonly untilMs: number | undefined;
}

export interface Found {
  /** The page token with which a listing goes on after this job. */
  readonly position: number;
  readonly job: StoredJob;
  /** With a member in the filter: the job's run on it. */
  readonly run?: (StoredRun & { readonly uid: string }) | undefined;
}

export interface FoundPage {
  readonly found: Found[];
  /** The position of the last job that was looked at, if there may be more. */
  readonly next: number | undefined;
}

type FindInput = Omit<IndexFilter, "sinceMs" | "untilMs"> & { from: number; below: number; count: number };
type Row = [position: string, job: string, uid?: string, run?: string];

const findIds = new Script<{ prefix: string; count: number }, string[]>(findIdsLua).unreplicated();
const findJobs = new Script<FindInput, [Row[], string | null]>(findJobsLua).unreplicated();
const listJobs = new Script<{ before: number | undefined; count: number }, string[]>(listJobsLua).unreplicated();
const readJobs = new Script<{ jobs: readonly string[] }, string[]>(readJobsLua).unreplicated();

/** Finds jobs in Redis. All but `list` and `read` need a store that has been upgraded. */
export class JobIndex {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Looks at `count` jobs at most, newest first, from just before a position: see lua/indexes.lua. */
  async find(
    { sinceMs, untilMs, ...filter }: IndexFilter,
    before: number | undefined,
    count: number,
  ): Promise<FoundPage> {
    const positionOf = (ms: number): number => Math.ceil(ms) * 1000;
    const below = Math.min(before ?? Number.MAX_SAFE_INTEGER, positionOf(untilMs ?? Number.POSITIVE_INFINITY));
    const input = { labels: {}, ...filter, from: positionOf(sinceMs ?? 0), below, count };
    const [rows, next] = await this.#redis.run(findJobs, input);
    const found = rows.map(([position, job, uid, run]) => ({
      position: Number(position),
      job: JSON.parse(job),
      run: run && { uid, ...JSON.parse(run) },
    }));
    return { found, next: next ? Number(next) : undefined };
  }

  /** As `find` with no filter. Here a job's position is its number. */
  async list(before: number | undefined, count: number): Promise<FoundPage> {
    const found = toFound(await this.#redis.run(listJobs, { before, count }));
    return { found, next: found[count - 1]?.position };
  }

  /** Those of these jobs that exist, newest first. */
  async read(ids: readonly string[]): Promise<Found[]> {
    return toFound(await this.#redis.run(readJobs, { jobs: ids })).sort((a, b) => b.position - a.position);
  }

  idsWithPrefix(prefix: string, count: number): Promise<string[]> {
    return this.#redis.run(findIds, { prefix, count });
  }
}

function toFound(texts: readonly string[]): Found[] {
  return texts.map((text): StoredJob => JSON.parse(text)).map((job) => ({ position: job.number, job }));
}
