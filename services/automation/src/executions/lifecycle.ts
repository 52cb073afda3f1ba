// How people and time change an execution's state. Each function is pure, and returns the record itself if nothing changes.
//
//   awaiting_approval ---> running <---> paused
//     |         ^             |
//     |         `--------- failed, succeeded, cancelled       (a resumption goes from `failed`)
//     `--> rejected, expired, cancelled                       (or back to `failed`, for a resumption)
import { type ExecutionStateWord, isFinalState, MusterError } from "@muster/protocol";
import type { ExecutionRecord, Identity } from "./record.ts";

export interface Moment {
  readonly now: number;
  readonly wall: number;
}

/** Has the execution run, at once or when it has been approved. The first of `askers` is named as asking. */
export function begin(
  record: ExecutionRecord,
  askers: readonly Identity[],
  ttlMs: number,
  at: Moment,
): ExecutionRecord {
  const open = { ...record, finishedAt: undefined, ended: undefined };
  if (record.approvals === 0) return { ...open, state: "running" };
  const approval = {
    requestedBy: askers[0]?.name ?? "",
    askers: askers.map(({ uid }) => uid),
    expiresAt: at.wall + ttlMs,
    deadline: at.now + ttlMs,
    approvers: [],
  };
  return { ...open, state: "awaiting_approval", approval };
}

export function end(record: ExecutionRecord, state: ExecutionStateWord, { now, wall }: Moment): ExecutionRecord {
  const { counts } = record;
  const accounted = { ...counts, waiting: 0, skipped: counts.skipped + counts.waiting };
  return { ...record, state, counts: accounted, finishedAt: wall, ended: now, resumeDue: undefined };
}

/** A resumption that is not approved leaves the execution as it was. */
function withdraw(record: ExecutionRecord, state: ExecutionStateWord, at: Moment): ExecutionRecord {
  return record.resumeDue ? end({ ...record, resumes: record.resumes - 1 }, "failed", at) : end(record, state, at);
}

export function expireIfDue(record: ExecutionRecord, at: Moment): ExecutionRecord {
  const { state, approval } = record;
  const isDue =
    state === "awaiting_approval" && approval && (at.now >= approval.deadline || at.wall >= approval.expiresAt);
  return isDue ? withdraw(record, "expired", at) : record;
}

export function mayApprove({ state, approval }: ExecutionRecord, { uid }: Identity): boolean {
  const hasApproved = approval?.approvers.some((approver) => approver.uid === uid);
  return state === "awaiting_approval" && !approval?.askers.includes(uid) && !hasApproved;
}

export function approve(record: ExecutionRecord, { uid, name }: Identity): ExecutionRecord {
  const { approval, id } = record;
  if (approval?.approvers.some((approver) => approver.uid === uid) && !approval.rejectedBy) return record;
  if (record.state !== "awaiting_approval" || !approval) throw wrongState(record, "approved");
  if (approval.askers.includes(uid)) {
    throw new MusterError(
      "PERMISSION_DENIED",
      `${name} asked for the execution ${id}, so somebody else must approve it`,
    );
  }
  const approvers = [...approval.approvers, { uid, name }];
  return {
    ...record,
    approval: { ...approval, approvers },
    ...(approvers.length >= record.approvals && { state: "running" }),
  };
}

export function reject(record: ExecutionRecord, { name }: Identity, reason: string, at: Moment): ExecutionRecord {
  if (record.state !== "awaiting_approval" || !record.approval) throw wrongState(record, "rejected");
  return withdraw({ ...record, approval: { ...record.approval, rejectedBy: name, reason } }, "rejected", at);
}

export function pause(record: ExecutionRecord): ExecutionRecord {
  if (record.state === "paused") return record;
  if (record.state !== "running" || record.cancel) throw wrongState(record, "paused");
  return { ...record, state: "paused" };
}

export function resume(record: ExecutionRecord, by: Identity, ttlMs: number, at: Moment): ExecutionRecord {
  const { state, cancel, counts, id } = record;
  if (state === "paused") return { ...record, state: "running" };
  if (state === "failed") return begin({ ...record, resumes: record.resumes + 1, resumeDue: true }, [by], ttlMs, at);
  if (state !== "running" || cancel) throw wrongState(record, "resumed");
  if (counts.lost === 0) return record;
  const advice = `wait for the member, or say how the step ended with \`muster execution resolve ${id} MEMBER\``;
  throw new MusterError("FAILED_PRECONDITION", `the execution ${id} waits for a step that is lost: ${advice}`);
}

export function cancel(record: ExecutionRecord, undo: boolean, at: Moment): ExecutionRecord {
  if (isFinalState(record.state)) return record;
  if (record.state === "awaiting_approval" || record.resumeDue) return withdraw(record, "cancelled", at);
  // A plain cancellation overrides one that undoes, and not the other way round.
  const mode = undo && record.cancel !== "stop" ? "undo" : "stop";
  return mode === record.cancel ? record : { ...record, state: "running", cancel: mode };
}

function wrongState({ id, state, cancel }: ExecutionRecord, done: string): MusterError {
  const now = cancel && state === "running" ? "being cancelled" : state.replace("_", " ");
  return new MusterError("FAILED_PRECONDITION", `the execution ${id} cannot be ${done}: its state is ${now}`);
}
