import { quote } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { type Call, describeHolder, expectCaller, scopeOf } from "@muster/runtime";
import { parseTarget, selectMembers } from "@muster/targeting";
import type { Directory, Entry, Selection } from "./directory.ts";

/** Those of these members that the caller may see. */
export async function visible<Item extends Entry>(members: Item[], { caller, signal }: Call): Promise<Item[]> {
  const target = scopeOf(caller)?.target;
  return target ? selectMembers(parseTarget(target, new Map()), members, signal) : members;
}

/** For a listing: the selection as if there were no member outside the caller's scope. */
export async function selectVisible(directory: Directory, target: string, call: Call): Promise<Selection> {
  if (!scopeOf(call.caller)?.target) return directory.select(target, call.signal);
  await directory.refresh();
  const candidates = await visible(directory.everyone(), call);
  const parsed = parseTarget(target, directory.groups);
  const ids = new Set(candidates.map(({ id }) => id));
  const members = await selectMembers(parsed, candidates, call.signal);
  const { listedIds, usesFacts, keys } = parsed;
  return { members, unknownIds: listedIds.filter((id) => !ids.has(id)), usesFacts, keys };
}

/**
 * For a job or a change: refuses a target that reaches outside the caller's scope, rather than do part of what was
 * asked. Members outside the scope are matched as if they had no facts. Otherwise a caller could learn their facts from
 * which targets are refused.
 */
export async function selectInScope(directory: Directory, target: string, call: Call): Promise<Selection> {
  if (!scopeOf(call.caller)?.target) return directory.select(target, call.signal);
  const own = await selectVisible(directory, target, call);
  const everyone = directory.everyone();
  const inside = new Set(await visible(everyone, call));
  const outOfScope = everyone.filter((entry) => !inside.has(entry)).map((entry) => ({ ...entry, facts: {} }));
  refuseOutOfScope((await selectMembers(parseTarget(target, directory.groups), outOfScope, call.signal)).length, call);
  return own;
}

export async function selectUidsInScope(directory: Directory, uids: readonly string[], call: Call): Promise<Selection> {
  const selection = await directory.selectUids(uids);
  refuseOutOfScope(selection.members.length - (await visible(selection.members, call)).length, call);
  return selection;
}

function refuseOutOfScope(count: number, call: Call): void {
  if (count === 0) return;
  const { name, scope } = expectCaller(call.caller, "token");
  const members = count === 1 ? "1 member" : `${count} members`;
  throw new MusterError(
    "PERMISSION_DENIED",
    `the target matches ${members} outside the scope of the ${describeHolder(name)}, which is ${quote(scope?.target ?? "")}`,
  );
}
