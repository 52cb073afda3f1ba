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
  readonly unit: "ms" | "MiB" | "KiB";
  readonly ours: Spread;
  readonly theirs: Spread;
  /**
   * `faster`: at least this many times faster. `within`: at most this many times as much. `plus`: at most this much
   * more, in the row's unit. Absent for a row with no goal.
   */
  readonly goal?: { readonly faster: number } | { readonly within: number } | { readonly plus: number };
}

export const once = (value: number): Spread => ({
  median: rounded(value),
  min: rounded(value),
  max: rounded(value),
});

/** Below 1, muster takes less. */
export function ratioOf({ ours, theirs }: Row): number {
  return ours.median / theirs.median;
}

export function limitOf({ goal, theirs }: Row): number | undefined {
  if (goal && "plus" in goal) return (theirs.median + goal.plus) / theirs.median;
  return goal && ("faster" in goal ? 1 / goal.faster : goal.within);
}

export function describeRatio(ratio: number): string {
  return ratio < 0.95 ? `${Number((1 / ratio).toPrecision(2))}× less` : `${Number(ratio.toPrecision(2))}×`;
}

export function tableOf(rows: readonly Row[]): string {
  const lines = rows.map((row) => {
    const show = ({ median, min, max }: Spread): string =>
      `${median} ${row.unit}${min === max ? "" : ` (${min}–${max})`}`;
    const limit = limitOf(row);
    const margin = row.goal && "plus" in row.goal ? `+${row.goal.plus} ${row.unit}` : undefined;
    const goal =
      limit === undefined ? "" : `${margin ?? describeRatio(limit)}: ${ratioOf(row) <= limit ? "met" : "**missed**"}`;
    return [row.work, show(row.ours), row.against, show(row.theirs), describeRatio(ratioOf(row)), goal];
  });
  return markdownTable(["Work", "muster", "Against", "That", "muster takes", "Goal"], lines);
}

export function markdownTable(headings: readonly string[], lines: readonly (readonly (string | number)[])[]): string {
  return [headings, headings.map(() => "---"), ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
