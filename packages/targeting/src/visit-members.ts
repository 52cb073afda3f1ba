import { setImmediate } from "node:timers/promises";
import { invalid, limits } from "@muster/protocol";
import type { Candidate } from "./matches.ts";
import { BudgetExceeded, Meter } from "./meter.ts";
import { excerpt } from "./parse-error.ts";

/** In the steps of a Meter, each of which takes roughly 10 ns. docs/targets.md states the first two. */
export const budgets = {
  /** Matching one member never yields, so this also bounds how long the event loop waits. */
  memberSteps: 10_000_000,
  totalSteps: 500_000_000,
  sliceSteps: 500_000,
} as const;

/** Returns whether to go on to the next member. */
type Visit<T> = (member: T, meter: Meter) => boolean;

/** Calls `visit` for each member in turn, within the budgets. */
export async function visitMembers<T extends Candidate>(
  members: readonly T[],
  signal: AbortSignal | undefined,
  visit: Visit<T>,
): Promise<void> {
  signal?.throwIfAborted();
  const meter = new Meter(0);
  let costliest = { id: "", steps: 0 };
  let totalSteps = 0;
  let sliceEnd: number = budgets.sliceSteps;
  for (const member of members) {
    if (totalSteps > budgets.totalSteps) {
      throw invalid(
        `the target goes past the limit of ${budgets.totalSteps} steps on these ${members.length} members, ` +
          `of which ${quote(costliest.id)} took the most; use fewer or simpler patterns`,
      );
    }
    if (totalSteps >= sliceEnd) {
      await setImmediate();
      signal?.throwIfAborted();
      sliceEnd = totalSteps + budgets.sliceSteps;
    }
    meter.left = budgets.memberSteps;
    if (!visitWithinBudget(visit, member, meter)) return;
    const steps = budgets.memberSteps - meter.left;
    if (steps > costliest.steps) costliest = { id: member.id, steps };
    totalSteps += steps;
  }
}

/** Exceeding the budget is an error. It must not count as "no match", which a `not` would turn into a match. */
function visitWithinBudget<T extends Candidate>(visit: Visit<T>, member: T, meter: Meter): boolean {
  try {
    return visit(member, meter);
  } catch (error) {
    if (!(error instanceof BudgetExceeded)) throw error;
    throw invalid(
      `the target goes past the limit of ${budgets.memberSteps} steps on member ${quote(member.id)}; ` +
        'simplify its patterns, or leave that member out with "not L@ID and (...)"',
    );
  }
}

function quote(id: string): string {
  return excerpt(id, limits.nameLength);
}
