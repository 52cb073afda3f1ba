import { rounded } from "./race.ts";

/** A median, and the least and the most of the rounds. */
export interface Spread {
  readonly median: number;
  readonly least: number;
  readonly most: number;
}

/** muster beside one peer or floor. */
export interface Row {
  readonly work: string;
  readonly against: string;
  readonly unit: "ms" | "MiB" | "KiB";
  readonly ours: Spread;
  readonly theirs: Spread;
  /** At least so many times faster, or at most so many times as much. Neither, if it is only shown. */
  readonly goal?: { readonly faster: number } | { readonly within: number };
}

export const once = (value: number): Spread => ({
  median: rounded(value),
  least: rounded(value),
  most: rounded(value),
});

/** Below 1, muster takes less. */
export function ratioOf({ ours, theirs }: Row): number {
  return ours.median / theirs.median;
}

export function limitOf({ goal }: Row): number | undefined {
  return goal && ("faster" in goal ? 1 / goal.faster : goal.within);
}

export function describeRatio(ratio: number): string {
  return ratio < 0.95 ? `${Number((1 / ratio).toPrecision(2))}× less` : `${Number(ratio.toPrecision(2))}×`;
}

export function tableOf(rows: readonly Row[]): string {
  const lines = rows.map((row) => {
    const show = ({ median, least, most }: Spread): string =>
      `${median} ${row.unit}${least === most ? "" : ` (${least}–${most})`}`;
    const limit = limitOf(row);
    const goal = limit === undefined ? "" : `${describeRatio(limit)}: ${ratioOf(row) <= limit ? "met" : "**missed**"}`;
    return [row.work, show(row.ours), row.against, show(row.theirs), describeRatio(ratioOf(row)), goal];
  });
  const headings = ["Work", "muster", "Against", "That", "muster takes", "Goal"];
  return [headings, headings.map(() => "---"), ...lines].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
