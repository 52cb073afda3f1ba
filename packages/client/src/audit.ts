import type { AuditEntry as EntryMessage } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { compact, toIsoTime } from "./fields.ts";

/** See AuditEntry in the API. */
export interface AuditEntry extends Omit<EntryMessage, "time" | "refusal"> {
  /** RFC 3339. */
  readonly time: string;
  /** Absent if it was allowed. */
  readonly refusal?: string;
}

export interface AuditOptions {
  /** Resume after the entry with this cursor. */
  readonly cursor?: string | undefined;
  readonly oldestFirst?: boolean | undefined;
}

export async function* readAudit(
  connection: Connection,
  { cursor, oldestFirst }: AuditOptions,
): AsyncGenerator<AuditEntry> {
  for (let from = cursor ?? ""; ; ) {
    const { entries } = await connection.repeat((call) =>
      connection.context.ReadAudit({ cursor: from, oldestFirst }, call),
    );
    if (entries.length === 0) return;
    for (const { time, refusal, cursor, ...rest } of entries) {
      from = cursor;
      yield compact({ time: toIsoTime(time) ?? "", ...rest, refusal: refusal || undefined, cursor });
    }
  }
}
