import { MusterError } from "@muster/protocol";
import { isAdminWithNoScope } from "@muster/runtime";
import type { TokenCaller } from "../peers.ts";
import type { ScheduleRecord } from "./record.ts";

/** What a schedule keeps of whoever made it. */
export function ownerOf({ uid, name, role, scope }: TokenCaller): TokenCaller {
  return { kind: "token", uid, name, role, scope };
}

export function isVisible({ owner }: ScheduleRecord, { uid, scope }: TokenCaller): boolean {
  return scope === undefined || owner.uid === uid;
}

/** A person keeps a uid when their groups change, and must not then steer a schedule that has their old rights. */
export function mayChange({ owner, meshOwned }: ScheduleRecord, caller: TokenCaller): boolean {
  if (isAdminWithNoScope(caller)) return true;
  const hasSameRights = caller.role === owner.role && JSON.stringify(caller.scope) === JSON.stringify(owner.scope);
  return owner.uid === caller.uid && hasSameRights && !meshOwned;
}

export function requireMayChange(record: ScheduleRecord, caller: TokenCaller): void {
  if (mayChange(record, caller)) return;
  const owner = record.meshOwned ? "the mesh" : isVisible(record, caller) ? record.owner.name : "somebody else";
  const who = `${record.meshOwned ? "" : "its owner or "}an administrator with no scope`;
  throw new MusterError(
    "PERMISSION_DENIED",
    `the schedule ${record.name} belongs to ${owner}: only ${who} may change it`,
  );
}
