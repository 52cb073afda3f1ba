import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { type EventReader, isAfter } from "../event-reader.ts";
import { isWithheld, mayReadPrivate, type Reader } from "../reader.ts";
import type { StoredJob } from "../stored.ts";
import { JobDigest, type Span } from "./job-digest.ts";
import { RunRecord } from "./run-record.ts";

/** One caller's reading of one job. */
export interface Reading {
  readonly job: StoredJob;
  readonly reader: Reader;
  readonly signal: AbortSignal;
}

/** `partial` says that there were more events than one call may read. */
export type CaughtUp<Value> = { readonly value: Value; readonly partial: boolean };

interface Entry<Value> {
  readonly value: Value;
  readonly inTurn: LimitFunction;
}

type Cached = JobDigest | RunRecord;

const cacheBytes = 256 * 1024 * 1024;
/** Also how long a sensitive job's output can outlast its erasure here, where no call reaches it any more. */
const idleMs = 60_000;
/** How long one call reads before it answers with what it has. */
const readingMs = 500;
/** What is being read is in memory even if the cache has dropped it. */
const readingsAtOnce = 4;

/**
 * The digests of the jobs, and the records of the runs, that people are looking at. Each call first adds the events
 * that have come since the last. Nothing depends on an entry being there, so any replica can answer any call.
 */
export class DigestCache {
  readonly #events: EventReader;
  readonly #limit = pLimit(readingsAtOnce);
  readonly #entries = new LRUCache<string, Entry<Cached>>({
    maxSize: cacheBytes,
    sizeCalculation: ({ value }) => Math.min(cacheBytes, 4096 + value.heldBytes),
    ttl: idleMs,
    ttlAutopurge: true,
  });

  constructor(events: EventReader) {
    this.#events = events;
  }

  digest(reading: Reading): Promise<CaughtUp<JobDigest>> {
    const { job, reader, signal } = reading;
    return this.#catchUp(keyOf(reading), new JobDigest(job.function), async (digest, isLate) => {
      for await (const { events, cursor, more } of this.#events.pages(job.id, digest.cursor, reader, { signal })) {
        digest.addPage(events, cursor);
        if (more && isLate()) return true;
      }
      return false;
    });
  }

  record(reading: Reading, member: string, spans: readonly Span[]): Promise<CaughtUp<RunRecord>> {
    const { job, reader, signal } = reading;
    return this.#catchUp(`${keyOf(reading)} ${member}`, new RunRecord(), async (record, isLate) => {
      for (const { from, to } of spans) {
        if (!isAfter(to, record.cursor)) continue;
        const after = isAfter(from, record.cursor) ? from : record.cursor;
        for await (const { events, cursor } of this.#events.pages(job.id, after, reader, { signal })) {
          for (const read of events) if (read.event.agent === member) record.add(read);
          record.cursor = cursor;
          if (!isAfter(to, cursor)) break;
          if (isLate()) return true;
        }
      }
      return false;
    });
  }

  /** `read` returns whether it stopped early. */
  #catchUp<Value extends Cached>(
    key: string,
    empty: Value,
    read: (value: Value, isLate: () => boolean) => Promise<boolean>,
  ): Promise<CaughtUp<Value>> {
    const { value, inTurn } = (this.#entries.get(key) as Entry<Value> | undefined) ?? {
      value: empty,
      inTurn: pLimit(1),
    };
    // The cache measures an entry only when it is given another object.
    const store = (): void => void this.#entries.set(key, { value, inTurn });
    store();
    const work = async (): Promise<CaughtUp<Value>> => {
      const deadline = performance.now() + readingMs;
      return { value, partial: await read(value, () => performance.now() > deadline).finally(store) };
    };
    return inTurn(() => this.#limit(work));
  }
}

/** Readers share an entry only if they would be given the same payloads. An expired job's id can come back. */
function keyOf({ job, reader }: Reading): string {
  return [job.id, job.createdAt, isWithheld(job, reader), Boolean(job.play) && mayReadPrivate(job, reader)].join(" ");
}
