import { rounded } from "./timing.ts";

/** The median, the minimum and the maximum of the rounds. */
export interface Spread {
  readonly median: number;
  readonly min: number;
  readonly max: number;
}

/** One comparison of muster with a peer or with a bare gRPC program. */
export interface Row {
  readonly work: string;
  readonly against: string;
  readonly unit: "ms" | "MiB" | "KiB" | "jobs/s";
  readonly ours: Spread;
  readonly theirs: Spread;
  /**
   * `faster`: at least this many times faster. `within`: at most this many times as much. `plus`: at most this much
   * more, in the row's unit. `atMost`: at most this much, whatever the other figure is.
   * Absent for a row with no goal.
   */
  readonly goal?:
    | { readonly faster: number }
    | { readonly within: number }
    | { readonly plus: number }
    | { readonly atMost: number };
}

export const once = (value: number): Spread => ({
  median: rounded(value),
  min: rounded(value),
  max: rounded(value),
});

/** Below 1, muster takes less: less time for each job, if the row is a rate. */
export function ratioOf({ unit, ours, theirs }: Row): number {
  return unit === "jobs/s" ? theirs.median / ours.median : ours.median / theirs.median;
}

/** The highest ratio that meets the row's goal. */
export function limitOf({ goal, theirs }: Row): number | undefined {
  if (!goal) return undefined;
  if ("plus" in goal) return (theirs.median + goal.plus) / theirs.median;
  if ("atMost" in goal) return goal.atMost / theirs.median;
  return "faster" in goal ? 1 / goal.faster : goal.within;
}

export function describeRatio(ratio: number, unit: Row["unit"]): string {
  const times = (factor: number): string => `${Number(factor.toPrecision(2))}×`;
  if (unit === "jobs/s") return `${times(1 / ratio)} as many`;
  return ratio < 0.95 ? `${times(1 / ratio)} less` : times(ratio);
}

/** How muster compares, in the terms of the row's goal. */
export function describeOutcome(row: Row): string {
  const { goal, unit, ours, theirs } = row;
  if (goal && "atMost" in goal) return `${ours.median} ${unit}`;
  if (!goal || !("plus" in goal)) return describeRatio(ratioOf(row), unit);
  const difference = rounded(ours.median - theirs.median);
  return `${difference < 0 ? "" : "+"}${difference} ${unit}`;
}

function describeGoal(row: Row): string {
  const [{ goal, unit }, limit] = [row, limitOf(row)];
  if (!goal || limit === undefined) return "";
  const verdict = ratioOf(row) <= limit ? "met" : "**missed**";
  if ("plus" in goal) return `+${goal.plus} ${unit}: ${verdict}`;
  if ("atMost" in goal) return `${goal.atMost} ${unit}: ${verdict}`;
  return `${describeRatio(limit, unit)}: ${verdict}`;
}

export function tableOf(rows: readonly Row[]): string {
  const lines = rows.map((row) => {
    const show = ({ median, min, max }: Spread): string =>
      `${median} ${row.unit}${min === max ? "" : ` (${min}–${max})`}`;
    return [row.work, show(row.ours), row.against, show(row.theirs), describeOutcome(row), describeGoal(row)];
  });
  return markdownTable(["Work", "muster", "Compared with", "Its figure", "Outcome", "Goal"], lines);
}

export function markdownTable(headings: readonly string[], lines: readonly (readonly (string | number)[])[]): string {
  return [headings, headings.map(() => "---"), ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
