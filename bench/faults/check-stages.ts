import type { PlannedJob } from "./plan.ts";

export interface StagedJob extends Pick<PlannedJob, "number" | "exitCodes"> {
  readonly stages: NonNullable<PlannedJob["stages"]>;
  /**
   * The members whose runs the mesh sent and then gave up on, or that ended before their commands did. Such a run
   * leaves its place early, and may have used one without ever starting.
   */
  readonly disturbed: readonly string[];
}

/** Checks a rollout against the order in which its commands themselves wrote that they started and ended. */
export function stageViolations(
  { number, exitCodes, stages, disturbed }: StagedJob,
  ledger: readonly string[],
): string[] {
  const { canaries, widths } = stages;
  const widthOf = (stage: number): number => widths[Math.min(stage, widths.length - 1)] ?? 0;
  const [underWay, ended] = [new Set<string>(), new Set<string>()];
  const violations: string[] = [];
  let [stage, inStage] = [0, 0];

  function whyTooEarly(member: string): string | undefined {
    if (canaries.includes(member)) return underWay.size >= widthOf(0) ? "beside too many other canaries" : undefined;
    if (!canaries.every((id) => ended.has(id) && !exitCodes[id])) return "before every canary had succeeded";
    if (disturbed.includes(member)) return undefined;
    if (disturbed.length > 0)
      return underWay.size >= Math.max(...widths) ? "beside more runs than any stage has" : undefined;
    if (++inStage <= widthOf(stage)) return undefined;
    [stage, inStage] = [stage + 1, 1];
    return underWay.size > 0 ? "before the stage before it had finished" : undefined;
  }

  for (const line of ledger) {
    const [what, job, member = ""] = line.split(" ");
    if (Number(job) !== number) continue;
    if (what === "end") {
      underWay.delete(member);
      ended.add(member);
      continue;
    }
    const why = whyTooEarly(member);
    if (why) violations.push(`command ${number} started on ${member} ${why}`);
    if (!disturbed.includes(member)) underWay.add(member);
  }
  return violations;
}
