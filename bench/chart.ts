import { describeOutcome, limitOf, type Row, ratioOf } from "./row.ts";

const [rowHeight, top, margin, perDoubling] = [24, 44, 8, 28];
/** No font is at hand to measure text with, and few have characters that are wider than this on average. */
const characterWidth = 6.3;
/** The least room on each side of the axis, for its heading and for the outcomes. */
const minSide = 130;

const labelOf = ({ work, against }: Row): string => `${work}, against ${against}`.replaceAll("`", "");
const escaped = (text: string): string => text.replace(/[<&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const offsetOf = (ratio: number): number => Math.round(perDoubling * Math.log2(ratio));

/** An SVG with a bar for each row that has a goal, on a scale of doublings, and a tick at the goal. */
export function chartOf(all: readonly Row[]): string {
  const rows = all.filter(({ goal }) => goal);
  const offsets = rows.flatMap((row) => [ratioOf(row), limitOf(row) ?? 1].map(offsetOf));
  const legend = "A tick marks each goal. Blue meets it, and orange misses it. The scale is logarithmic.";
  const labelsWidth = Math.ceil(
    characterWidth * Math.max(...[legend, ...rows.map(labelOf)].map(({ length }) => length)),
  );
  const axis = margin + labelsWidth - Math.min(-minSide, ...offsets);
  const width = axis + Math.max(minSide, ...offsets) + margin;
  const height = top + rows.length * rowHeight + margin;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    "<title>muster's time or memory, as a multiple of its peer's or its floor's</title>",
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    `<text x="${margin}" y="22">${legend}</text>`,
    `<text x="${axis - 8}" y="22" text-anchor="end">muster takes less</text><text x="${axis + 8}" y="22">muster takes more</text>`,
    ...rows.map(
      (row, i) => (i % 2 === 0 ? stripeAt(top + i * rowHeight, width) : "") + barOf(row, axis, top + i * rowHeight),
    ),
    `<path d="M${axis} 10V${height}" stroke="#888"/>`,
    "</svg>\n",
  ].join("\n");
}

/** Leads the eye from a short label to its bar. */
function stripeAt(y: number, width: number): string {
  return `<rect y="${y - 3}" width="${width}" height="${rowHeight}" fill="#f4f4f4"/>`;
}

function barOf(row: Row, axis: number, y: number): string {
  const [ratio, limit = 1] = [ratioOf(row), limitOf(row)];
  const [end, tick] = [axis + offsetOf(ratio), axis + offsetOf(limit)];
  // The outcome goes on the side that has no bar, and beyond the tick if that is there.
  const outcomeAt = ratio < 1 ? `x="${Math.max(axis, tick) + 6}"` : `x="${Math.min(axis, tick) - 6}" text-anchor="end"`;
  const colour = ratio <= limit ? "#2a7ab0" : "#d9822b";
  return [
    `<text x="${margin}" y="${y + 13}">${escaped(labelOf(row))}</text>`,
    `<rect x="${Math.min(axis, end)}" y="${y + 2}" width="${Math.abs(end - axis) || 1}" height="14" fill="${colour}"/>`,
    `<path d="M${tick} ${y}v18" stroke="#000" stroke-width="2"/>`,
    `<text ${outcomeAt} y="${y + 13}">${describeOutcome(row)}</text>`,
  ].join("");
}
