import type { MemberCounts } from "@muster/protocol";
import { isActive, isLost, type Progress } from "./progress.ts";

export function countMembers({ members }: Progress): MemberCounts {
  const counts = {
    total: members.length,
    waiting: 0,
    running: 0,
    lost: 0,
    succeeded: 0,
    failed: 0,
    skipped: 0,
    changed: 0,
  };
  for (const member of members) {
    const { phase, steps } = member;
    counts[isLost(member) ? "lost" : isActive(member) ? "running" : (phase as keyof MemberCounts)] += 1;
    if (Object.values(steps).some(({ changed }) => changed)) counts.changed += 1;
  }
  return counts;
}
