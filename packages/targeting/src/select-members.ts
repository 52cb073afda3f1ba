import { type Candidate, matches } from "./matches.ts";
import type { Target } from "./parse-target.ts";
import { visitMembers } from "./visit-members.ts";

/**
 * The members that the target matches, in their order. Long work yields to the event loop as it goes.
 * Rejects with INVALID_ARGUMENT if matching takes too much work, and with the signal's reason if it aborts.
 */
export async function selectMembers<T extends Candidate>(
  target: Target,
  members: readonly T[],
  signal?: AbortSignal,
): Promise<T[]> {
  const selected: T[] = [];
  await visitMembers(members, signal, (member, meter) => {
    if (matches(target.expression, member, meter)) selected.push(member);
    return true;
  });
  return selected;
}
