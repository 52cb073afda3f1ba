import { deflateRawSync, inflateRawSync } from "node:zlib";
import {
  type AuditEntry,
  type AuditEntryInit,
  fromMs,
  limits,
  type ReadAuditRequest,
  type ReadAuditResponseInit,
  toMs,
} from "@muster/protocol";
import { Blobs, type LogLimit, type RedisConnection, Script } from "@muster/runtime";
import { passes } from "./audit-filter.ts";
import expireLua from "./lua/expire-audit.lua";
import readLua from "./lua/read-audit.lua";
import recordLua from "./lua/record-audit.lua";

type StoredEntry = Omit<AuditEntry, "outcome">;

const record = new Script<{ entries: { json: string; members: number | undefined }[] }, null>(recordLua);
const read = new Script<{ cursor: string; oldestFirst: boolean; sinceMs: number; count: number }, [Buffer, Buffer[]][]>(
  readLua,
).unreplicated();
const expire = new Script<{ retentionMs: number }, number>(expireLua);

/** A list of members that is longer than this is deflated: a job on 10,000 members then takes some 25 KB. */
const maxPlainMembers = 20;
const pageEntries = 200;
const pageMembers = 50_000;
/** How far one call looks for entries that pass its filter: so many entries, or so many ids in them. */
const scanEntries = 20_000;
const scanMembers = 2_000_000;

/** If the operator chose a size, it applies regardless of Redis's `maxmemory`. */
export const auditLogLimit = (maxBytes: number | undefined): LogLimit => ({
  log: "audit",
  maxBytes: maxBytes ?? limits.auditLogBytes,
  memoryShare: maxBytes === undefined ? 1 / 4 : undefined,
  shareWhenFullOnly: true,
  warning: "the audit log is full, and drops its oldest entries before their time (see --audit-max-mib)",
});

/** The audit log in Redis. */
export class AuditStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async record(given: readonly AuditEntryInit[]): Promise<void> {
    const blobs = new Blobs();
    const entries = given.map(({ who, address, action, details, refusal, members = [] }) => {
      const isShort = members.length <= maxPlainMembers;
      const json = JSON.stringify({ who, address, action, details, refusal, members: isShort ? members : [] });
      return { json, members: isShort ? undefined : blobs.add(deflateRawSync(members.join("\n"))) };
    });
    await this.#redis.run(record, { entries }, blobs);
  }

  async read(request: ReadAuditRequest): Promise<ReadAuditResponseInit> {
    const entries: StoredEntry[] = [];
    let [seenEntries, seenMembers, members] = [0, 0, 0];
    for await (const entry of this.#entries(request)) {
      if (passes(entry, request)) {
        entries.push(entry);
        members += entry.members.length;
      }
      seenEntries += 1;
      seenMembers += entry.members.length;
      const isFull = entries.length === pageEntries || members > pageMembers;
      if (isFull || seenEntries === scanEntries || seenMembers > scanMembers)
        return { entries, nextCursor: entry.cursor };
    }
    return { entries };
  }

  async *#entries({ cursor: first, oldestFirst, since }: ReadAuditRequest): AsyncGenerator<StoredEntry> {
    const sinceMs = Math.max(0, Math.floor(toMs(since) ?? 0));
    // One more, for the cursor's own entry.
    const count = pageEntries + 1;
    for (let after = first, more = true; more; ) {
      const rows = await this.#redis.runBinary(read, { cursor: after, oldestFirst, sinceMs, count });
      more = rows.length === count;
      for (const [id, [, json, , packed, , wall]] of rows) {
        const cursor = String(id);
        if (cursor === after) continue;
        const entry = {
          ...JSON.parse(String(json)),
          cursor,
          time: fromMs(Number.parseInt(String(wall ?? cursor), 10)),
        };
        if (packed?.length) entry.members = inflateRawSync(packed).toString().split("\n");
        yield entry;
        after = cursor;
      }
    }
  }

  async expire(retentionMs: number): Promise<void> {
    while ((await this.#redis.run(expire, { retentionMs })) === 1);
  }
}
