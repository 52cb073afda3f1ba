import { messageOf } from "@muster/base";
import { checkFormat, codecOf, hasCode, MusterError, meshTooOld, type SegmentEvent } from "@muster/protocol";
import { type RedisConnection, Script } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";
import readEventsLua from "./lua/read-events.lua";
import readRunsLua from "./lua/read-runs.lua";
import type { PayloadCipher } from "./payload-cipher.ts";
import { mayReadPrivate, type Reader } from "./reader.ts";
import { alwaysSecret, type StoredEvent, type StoredJob, type StoredRun } from "./stored.ts";

export interface ReadEvent {
  readonly cursor: string;
  readonly event: StoredEvent;
  /** Decrypted. Absent if the event has none, or the reader may not have it. */
  readonly payload: Buffer | undefined;
}

export interface EventPage {
  readonly job: StoredJob;
  readonly events: ReadEvent[];
  readonly cursor: string;
  readonly more: boolean;
}

export type EventRow = [id: Buffer, event: Buffer, payload: Buffer | null];

export const toSegmentEvent = ([cursor, json, payload]: EventRow): SegmentEvent => ({
  cursor: String(cursor),
  json: String(json),
  payload: payload ?? undefined,
});

export const segmentFormat = 1;
/** As in lua/read-stream.lua. */
const pageBytes = 128 * 1024;

const segments = codecOf("Segment");
const readRuns = new Script<{ job: string; uids: string[] }, (string | null)[]>(readRunsLua).unreplicated();
const readEvents = new Script<
  { job: string; cursor: string; reader: string },
  [job: Buffer, rows: EventRow[], cursor: Buffer, more: number, segment?: Buffer]
>(readEventsLua);

/** Reads a job's events from wherever they are: in Redis, or in the file service. */
export class EventReader {
  readonly #redis: RedisConnection;
  readonly #cipher: PayloadCipher;
  readonly #file: Stub<"SegmentService">;

  constructor(redis: RedisConnection, cipher: PayloadCipher, file: Stub<"SegmentService">) {
    this.#redis = redis;
    this.#cipher = cipher;
    this.#file = file;
  }

  /**
   * The events after a cursor, up to the last that is stored now. The next page is read only once the last has been
   * taken, so a reader that stalls holds one page or one segment.
   */
  async *pages(id: string, after: string, reader: Reader, options: CallOptions): AsyncGenerator<EventPage> {
    for (let cursor = after, more = true; more; ) {
      const reply = await this.#redis.runBinary(readEvents, { job: id, cursor, reader: reader.uid });
      const [text, rows, last, hasMore, segment] = reply;
      const job: StoredJob = JSON.parse(String(text));
      const open = (stored: SegmentEvent): ReadEvent => this.#open(job, stored, reader);
      more = hasMore === 1;
      if (segment === undefined) {
        cursor = String(last);
        yield { job, events: rows.map(toSegmentEvent).map(open), cursor, more };
        continue;
      }
      const moved = (await this.#readSegment(id, String(segment), options)).filter((each) =>
        isAfter(each.cursor, cursor),
      );
      for (const page of inPages(moved)) {
        cursor = page.at(-1)?.cursor ?? cursor;
        yield { job, events: await this.#withoutReplaced(id, page.map(open)), cursor, more };
      }
    }
  }

  /** The event that has this cursor. */
  async at(id: string, cursor: string, reader: Reader, options: CallOptions): Promise<ReadEvent | undefined> {
    const [ms, sequence] = partsOf(cursor);
    const before = sequence > 0 ? `${ms}-${sequence - 1}` : `${ms - 1}-${Number.MAX_SAFE_INTEGER}`;
    for await (const { events } of this.pages(id, before, reader, options)) {
      return events.find((event) => event.cursor === cursor);
    }
  }

  #open(job: StoredJob, { cursor, json, payload }: SegmentEvent, reader: Reader): ReadEvent {
    const event: StoredEvent = JSON.parse(json);
    const isTask = event.type === "task";
    const isReadable = payload !== undefined && (!isTask || mayReadPrivate(job, reader));
    return {
      cursor,
      event,
      payload: isReadable ? this.#cipher.decrypt(isTask ? alwaysSecret(job.id) : job, payload) : undefined,
    };
  }

  async #readSegment(id: string, sha256: string, options: CallOptions): Promise<SegmentEvent[]> {
    const { data } = await this.#file.GetSegment({ sha256 }, options).catch((cause: unknown) => {
      if (hasCode(cause, "UNIMPLEMENTED")) throw meshTooOld("output that is kept in the file service", cause);
      if (!hasCode(cause, "DATA_LOSS")) throw cause;
      const message = `cannot read the output of the job ${id}: ${messageOf(cause)}; \`muster history\` still has each result`;
      throw new MusterError("DATA_LOSS", message, { cause, details: { jobId: id } });
    });
    const { format, events } = segments.decode(data);
    checkFormat(`the output of the job ${id}`, format, segmentFormat);
    return events;
  }

  /** Leaves out each `lost` that the true result has replaced, as lua/read-events.lua does for what is in Redis. */
  async #withoutReplaced(id: string, events: ReadEvent[]): Promise<ReadEvent[]> {
    const lost = events.filter(({ event }) => event.type === "result" && event.status === "lost");
    if (lost.length === 0) return events;
    const runs = await this.#redis.run(readRuns, { job: id, uids: lost.map(({ event }) => event.uid ?? "") });
    const replaced = new Set(lost.filter((_, i) => (JSON.parse(runs[i] ?? "{}") as StoredRun).status !== "lost"));
    return events.filter((event) => !replaced.has(event));
  }
}

const partsOf = (cursor: string) => cursor.split("-").map(Number) as [ms: number, sequence: number];

export function isAfter(cursor: string, other: string): boolean {
  const [[ms, sequence], [otherMs, otherSequence]] = [partsOf(cursor), partsOf(other)];
  return ms === otherMs ? sequence > otherSequence : ms > otherMs;
}

function* inPages(events: readonly SegmentEvent[]): Generator<SegmentEvent[]> {
  let [page, bytes]: [SegmentEvent[], number] = [[], 0];
  for (const event of events) {
    const size = event.json.length + (event.payload?.length ?? 0);
    if (bytes + size > pageBytes && page.length > 0) {
      yield page;
      [page, bytes] = [[], 0];
    }
    page.push(event);
    bytes += size;
  }
  yield page;
}
