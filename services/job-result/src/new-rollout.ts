import { type Rollout, type Stage, toMs } from "@muster/protocol";
import type { StoredRollout } from "./stored.ts";

/** Rounding keeps 7% of 100 from becoming 7.000000000000001, and so 8. */
const shareOf = (percent: number, members: number): number => Number(((percent * members) / 100).toFixed(6));

export function batchSizeOf({ batch, batchPercent }: Stage, members: number): number {
  return batch ?? Math.max(1, Math.ceil(shareOf(batchPercent ?? 100, members)));
}

/** Works out a rollout's shares for a job with so many members. */
export function describeRollout(rollout: Rollout, members: number, canaries: number): StoredRollout {
  const { batchPercent, stages, maxFailuresPercent: share } = rollout;
  const maxFailures = share === undefined ? rollout.maxFailures : Math.floor(shareOf(share, members));
  const batchWaitMs = Math.ceil(toMs(rollout.batchWait) ?? 0) || undefined;
  const window = batchSizeOf(rollout, members);
  if (stages.length === 0 && canaries === 0 && !batchWaitMs) return { batch: window, batchPercent, maxFailures };
  const widths = stages.length > 0 ? { stages: stages.map((stage) => batchSizeOf(stage, members)) } : { window };
  return { batch: 0, ...widths, canaries: canaries || undefined, batchWaitMs, maxFailures };
}
