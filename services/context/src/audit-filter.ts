import { type AuditEntry, type ReadAuditRequest, toMs } from "@muster/protocol";

/** Whether an entry passes every filter of the request. */
export function passes(entry: Omit<AuditEntry, "outcome">, request: ReadAuditRequest): boolean {
  const { since, until, who, member, refused, action, jobId } = request;
  const timeMs = toMs(entry.time) ?? 0;
  const jobs = [entry.details?.job, entry.details?.retryOf, entry.details?.parent];
  return (
    timeMs >= (toMs(since) ?? 0) &&
    timeMs < (toMs(until) ?? Number.POSITIVE_INFINITY) &&
    (who === "" || entry.who.split(" ").at(-1) === who) &&
    (action === "" || entry.action === action) &&
    (member === "" || entry.members.includes(member)) &&
    (!refused || Boolean(entry.refusal)) &&
    (jobId === "" || jobs.some((id) => id?.startsWith(jobId)))
  );
}
