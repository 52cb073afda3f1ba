import { deflateRawSync, inflateRawSync } from "node:zlib";
import { type AuditEntryInit, fromMs, limits, type ReadAuditRequest } from "@muster/protocol";
import { Blobs, type LogLimit, type RedisConnection, Script } from "@muster/runtime";
import expireLua from "./lua/expire-audit.lua";
import readLua from "./lua/read-audit.lua";
import recordLua from "./lua/record-audit.lua";

const record = new Script<{ entries: { json: string; members: number | undefined }[] }, null>(recordLua);
const read = new Script<ReadAuditRequest, [Buffer, Buffer[]][]>(readLua).unreplicated();
const expire = new Script<{ retentionMs: number }, number>(expireLua);

/** A list of members that is longer than this is deflated: a job on 10,000 members then takes some 25 KB. */
const maxPlainMembers = 20;
const pageMembers = 50_000;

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

  async read(request: ReadAuditRequest): Promise<AuditEntryInit[]> {
    const entries: AuditEntryInit[] = [];
    let members = 0;
    for (const [id, [, json, , packed, , wall]] of await this.#redis.runBinary(read, request)) {
      const cursor = String(id);
      if (cursor === request.cursor) continue;
      const entry = { ...JSON.parse(String(json)), cursor, time: fromMs(Number.parseInt(String(wall ?? cursor), 10)) };
      if (packed?.length) entry.members = inflateRawSync(packed).toString().split("\n");
      entries.push(entry);
      members += entry.members.length;
      if (members > pageMembers) break;
    }
    return entries;
  }

  async expire(retentionMs: number): Promise<void> {
    while ((await this.#redis.run(expire, { retentionMs })) === 1);
  }
}
