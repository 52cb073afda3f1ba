import type { AuditEntry as EntryMessage, OptionNames } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { checkFilters, compact, type TimeSpan, toIsoTime, toTimestamps } from "./fields.ts";
import { fromJobState, type Job, toCounts } from "./jobs.ts";

/** See AuditEntry in the API. */
export interface AuditEntry extends Omit<EntryMessage, "time" | "refusal" | "outcome"> {
  /** RFC 3339. */
  readonly time: string;
  /** Absent if it was allowed. */
  readonly refusal?: string;
  /** With the option `outcomes`: how the entry's job stands now, unless it has expired. */
  readonly outcome?: Pick<Job, "state" | "counts">;
}

/** An entry must pass every filter. See ReadAuditRequest in the API. */
export interface AuditOptions extends TimeSpan {
  /** Resume after the entry with this cursor. */
  readonly cursor?: string | undefined;
  readonly oldestFirst?: boolean | undefined;
  readonly who?: string | undefined;
  readonly member?: string | undefined;
  readonly refused?: boolean | undefined;
  readonly action?: string | undefined;
  /** A job's id, or its first digits. */
  readonly job?: string | undefined;
  readonly outcomes?: boolean | undefined;
}

export const auditOptions: OptionNames<AuditOptions> = {
  cursor: true,
  oldestFirst: true,
  since: true,
  until: true,
  who: true,
  member: true,
  refused: true,
  action: true,
  job: true,
  outcomes: true,
};

export async function* readAudit(
  connection: Connection,
  { cursor: first = "", job, ...filter }: AuditOptions,
): AsyncGenerator<AuditEntry> {
  checkFilters({ who: filter.who, member: filter.member, action: filter.action, job });
  const request = { ...filter, ...toTimestamps(filter), jobId: job };
  let from: string | undefined = first;
  while (from !== undefined) {
    const page = await connection.repeat((call) => connection.context.ReadAudit({ ...request, cursor: from }, call));
    for (const { time, refusal, cursor, outcome: stands, ...rest } of page.entries) {
      const outcome = stands?.counts
        ? { state: fromJobState(stands.state), counts: toCounts(stands.counts) }
        : undefined;
      yield compact({ time: toIsoTime(time) ?? "", ...rest, refusal: refusal || undefined, outcome, cursor });
    }
    // The first release gives no `nextCursor`, and ends with an empty page.
    from = page.apiLevel > 0 ? page.nextCursor || undefined : page.entries.at(-1)?.cursor;
  }
}
