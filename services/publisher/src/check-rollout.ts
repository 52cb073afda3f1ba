import { invalid, limits, type Rollout, type Stage } from "@muster/protocol";

const orders: readonly unknown[] = ["ROLLOUT_ORDER_UNSPECIFIED", "ROLLOUT_ORDER_NATURAL", "ROLLOUT_ORDER_RANDOM"];

/** Refuses a rollout that makes no sense, or that has an option which could have no effect. */
export function checkRollout(rollout: Rollout): void {
  const { size, stages, canary, maxFailures, maxFailuresPercent: share, order } = rollout;
  const hasWidth = size !== undefined || stages.length > 0;
  if (size !== undefined && stages.length > 0) throw invalid("a rollout has either one batch size or stages, not both");
  if (stages.length > limits.rolloutStages) {
    throw invalid(`the rollout has ${stages.length} stages, and the limit is ${limits.rolloutStages}`);
  }
  if (hasWidth || canary === "") (stages.length > 0 ? stages : [rollout]).forEach(checkWidth);
  if (canary.length > limits.canaryLength) {
    throw invalid(`the canary target has ${canary.length} characters, and the limit is ${limits.canaryLength}`);
  }
  if (share !== undefined && !(share >= 0 && share <= 100)) {
    throw invalid("a rollout's share of failures must be from 0% to 100%");
  }
  if (share !== undefined && maxFailures > 0)
    throw invalid("give a rollout's failures as a number or a share, not both");
  if (!orders.includes(order)) throw invalid(`${order} is not an order for a rollout`);
  if (!hasWidth && (maxFailures > 0 || share || order !== orders[0])) {
    const option = order === orders[0] ? "a limit on failures" : "an order";
    throw invalid(`${option} needs a batch size, for after the canaries all runs start at once without one`);
  }
}

function checkWidth({ batch, batchPercent }: Stage): void {
  const valid = batchPercent === undefined ? (batch ?? 0) >= 1 : batchPercent > 0 && batchPercent <= 100;
  if (!valid) throw invalid("a rollout's batch must be at least 1 member, or above 0% and at most 100%");
}
