import { quote } from "@muster/base";
import {
  fromMs,
  invalid,
  type OptionNames,
  type Rollout,
  type RolloutInit,
  type Stage,
  type StageInit,
  toMs,
} from "@muster/protocol";
import { checkText, compact } from "./fields.ts";

/** A number of members, or a share of them such as `"10%"`. */
export type Amount = number | `${number}%`;

export interface RolloutOptions {
  /**
   * One width is a sliding window: so many members at a time. A list of several gives stages, each of which finishes
   * before the next starts. The last width repeats.
   */
  readonly batch?: Amount | readonly Amount[] | undefined;
  /** A target. The job's members that it matches go first, and the others only if all of these succeed. */
  readonly canary?: string | undefined;
  /** The time between stages, and after the canaries. In a window, how long a run keeps its place after it ends. */
  readonly batchWaitMs?: number | undefined;
  /** With `batch`: stop for good once more than this many have failed, timed out or been lost. Default: 0. */
  readonly maxFailures?: Amount | undefined;
  /** With `batch`. `natural` puts web-2 before web-10. Default: by id, character by character. */
  readonly order?: "natural" | "random" | undefined;
}

export const rolloutOptions: OptionNames<RolloutOptions> = {
  batch: true,
  canary: true,
  batchWaitMs: true,
  maxFailures: true,
  order: true,
};

const orders = { natural: "ROLLOUT_ORDER_NATURAL", random: "ROLLOUT_ORDER_RANDOM" } as const;

const isCount = (value: unknown): value is number =>
  Number.isInteger(value) && Number(value) >= 0 && Number(value) < 2 ** 32;
const percentIn = (value: unknown): number | undefined =>
  typeof value === "string" && /^\d*\.?\d+%$/.test(value) ? Number.parseFloat(value) : undefined;

export function toRollout({ batch, canary, batchWaitMs, maxFailures, order }: RolloutOptions): RolloutInit | null {
  const needsBatch = {
    "a limit on failures": maxFailures,
    "an order": order,
    "a wait between batches": canary === undefined ? batchWaitMs : undefined,
  };
  for (const [option, value] of Object.entries(batch === undefined ? needsBatch : {})) {
    if (value !== undefined) throw invalid(`${option} needs a batch size, for all runs start at once without one`);
  }
  if (batch === undefined && canary === undefined) return null;
  if (canary !== undefined) checkText("the canary target", canary);
  if (canary === "") throw invalid("the canary target is empty");
  if (batchWaitMs !== undefined && !Number.isFinite(batchWaitMs)) {
    throw invalid("batchWaitMs must be a number of milliseconds");
  }
  if (order !== undefined && !Object.hasOwn(orders, order)) {
    throw invalid(`${quote(String(order))} is not an order: use natural or random`);
  }
  const maxFailuresPercent = percentIn(maxFailures);
  if (maxFailuresPercent === undefined && !isCount(maxFailures ?? 0)) {
    throw invalid('the limit on failures must be a whole number, or a share such as "10%"');
  }
  const stages = batch === undefined ? [] : [batch].flat().map(toStage);
  if (batch !== undefined && stages.length === 0) throw invalid("the batch is an empty list");
  return {
    ...(stages.length > 1 ? { stages } : stages[0]),
    ...(maxFailuresPercent === undefined ? { maxFailures: maxFailures as number | undefined } : { maxFailuresPercent }),
    canary,
    batchWait: fromMs(batchWaitMs || undefined),
    order: order && orders[order],
  };
}

function toStage(width: Amount): StageInit {
  const batchPercent = percentIn(width);
  if (batchPercent !== undefined) return { batchPercent };
  if (!isCount(width)) throw invalid('the batch must be a whole number, or a share such as "10%"');
  return { batch: width };
}

/** The options that give this rollout. */
export function fromRollout(rollout: Rollout): RolloutOptions {
  const { stages, maxFailuresPercent: share } = rollout;
  const widthOf = ({ batch, batchPercent }: Stage): Amount | undefined =>
    batchPercent === undefined ? batch : `${batchPercent}%`;
  return compact<RolloutOptions>({
    batch: stages.length > 0 ? stages.flatMap((stage) => widthOf(stage) ?? []) : widthOf(rollout),
    canary: rollout.canary || undefined,
    batchWaitMs: toMs(rollout.batchWait),
    maxFailures: share === undefined ? rollout.maxFailures || undefined : `${share}%`,
    order: (["natural", "random"] as const).find((order) => orders[order] === rollout.order),
  });
}
