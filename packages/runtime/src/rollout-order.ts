import { randomInt } from "node:crypto";
import type { MemberRef, RolloutOrder } from "@muster/protocol";

/** The members in the order of their turns, the canaries first. They are given in the order of their ids. */
export function inTurns(
  members: readonly MemberRef[],
  order: RolloutOrder,
  canaryUids: ReadonlySet<string>,
): { members: MemberRef[]; canaries: number } {
  const ordered = inOrder(members, order);
  const canaries = ordered.filter(({ uid }) => canaryUids.has(uid));
  return { members: [...canaries, ...ordered.filter(({ uid }) => !canaryUids.has(uid))], canaries: canaries.length };
}

function inOrder(members: readonly MemberRef[], order: RolloutOrder): readonly MemberRef[] {
  if (order === "ROLLOUT_ORDER_NATURAL") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return members.toSorted((a, b) => compare(a.id, b.id));
  }
  if (order !== "ROLLOUT_ORDER_RANDOM") return members;
  const drawn = members.map((member) => ({ member, lot: randomInt(2 ** 47) }));
  return drawn.sort((a, b) => a.lot - b.lot).map(({ member }) => member);
}
