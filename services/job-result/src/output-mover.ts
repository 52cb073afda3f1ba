import { codecOf } from "@muster/protocol";
import { type RedisConnection, Script } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { type EventRow, segmentFormat, toSegmentEvent } from "./event-reader.ts";
import claimLua from "./lua/claim-segment.lua";
import countLua from "./lua/count-unmoved.lua";
import recordLua from "./lua/record-segment.lua";
import takeDiscardedLua from "./lua/take-discarded.lua";
import type { StoreUpgrade } from "./store-upgrade.ts";

/** A watcher that stalls holds one segment. */
const segmentBytes = 1024 * 1024;
/** How long a move that broke off waits for its next attempt. */
const claimMs = 5000;
/** While one segment is synced to the disk, others are read and sent. */
const jobsAtOnce = 4;

const segments = codecOf("Segment");
const count = new Script<object, [jobs: number, isDue: number]>(countLua).unreplicated();
const claim = new Script<{ claimMs: number; segmentBytes: number }, [Buffer, EventRow[]] | null>(claimLua);
const record = new Script<{ job: string; first: string; last: string; sha256: string }, null>(recordLua);
const takeDiscarded = new Script<{ deleted: string[] }, string[]>(takeDiscardedLua);

/** Moves the output of finished jobs from Redis to the file service. lua/segments.lua says why a crash loses none. */
export class OutputMover {
  readonly #redis: RedisConnection;
  readonly #file: Stub<"SegmentService">;
  readonly #upgrade: StoreUpgrade;

  constructor(redis: RedisConnection, file: Stub<"SegmentService">, upgrade: StoreUpgrade) {
    this.#redis = redis;
    this.#file = file;
    this.#upgrade = upgrade;
  }

  async countUnmoved(): Promise<number> {
    return (await this.#redis.run(count, {}))[0];
  }

  /** Moves all that is due. Returns false if nothing was. */
  async move(signal: AbortSignal): Promise<boolean> {
    const [, isDue] = await this.#redis.run(count, {});
    if (!isDue) return false;
    await this.#upgrade.finish("moving output out of Redis", signal);
    const moveAll = async (): Promise<void> => {
      while (await this.#moveOne(signal));
    };
    const ends = await Promise.allSettled(Array.from({ length: jobsAtOnce }, moveAll));
    for (const end of ends) if (end.status === "rejected") throw end.reason;
    return true;
  }

  /** Has the file service delete the segments of the jobs that have expired. */
  async deleteDiscarded(signal: AbortSignal): Promise<void> {
    for (let deleted: string[] = []; ; ) {
      deleted = await this.#redis.run(takeDiscarded, { deleted });
      if (deleted.length === 0) return;
      await this.#file.RemoveSegments({ sha256: deleted }, { signal });
    }
  }

  /** Returns false if nothing was due. */
  async #moveOne(signal: AbortSignal): Promise<boolean> {
    const claimed = await this.#redis.runBinary(claim, { claimMs, segmentBytes });
    if (claimed === null) return false;
    const [jobId, events] = [String(claimed[0]), claimed[1].map(toSegmentEvent)];
    const [first, last] = [events[0], events.at(-1)];
    if (first && last) {
      const data = segments.encode({ format: segmentFormat, jobId, events });
      const { sha256 } = await this.#file.PutSegment({ data }, { signal });
      await this.#redis.run(record, { job: jobId, first: first.cursor, last: last.cursor, sha256 });
    }
    return true;
  }
}
