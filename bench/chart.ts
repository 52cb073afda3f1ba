import { describeOutcome, limitOf, type Row, ratioOf } from "./row.ts";

const [width, rowHeight, top, axis, perDoubling] = [980, 24, 44, 760, 28];

const xOf = (ratio: number): number => Math.round(axis + perDoubling * Math.log2(ratio));
const escaped = (text: string): string =>
  text.replaceAll("`", "").replace(/[<&]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** An SVG with a bar for each row that has a goal, on a scale of doublings, and a tick at the goal. */
export function chartOf(all: readonly Row[]): string {
  const rows = all.filter(({ goal }) => goal);
  const height = top + rows.length * rowHeight + 8;
  const bars = rows.map((row, i) => {
    const [ratio, limit = 1, y] = [ratioOf(row), limitOf(row), top + i * rowHeight];
    const [left, right] = [Math.min(axis, xOf(ratio)), Math.max(axis, xOf(ratio))];
    const label = ratio < 1 ? `x="${axis + 6}"` : `x="${axis - 6}" text-anchor="end"`;
    return [
      `<text x="8" y="${y + 13}">${escaped(`${row.work}, against ${row.against}`)}</text>`,
      `<rect x="${left}" y="${y + 2}" width="${right - left || 1}" height="14" fill="${ratio <= limit ? "#2a7ab0" : "#d9822b"}"/>`,
      `<path d="M${xOf(limit)} ${y}v18" stroke="#000" stroke-width="2"/>`,
      `<text ${label} y="${y + 13}">${describeOutcome(row)}</text>`,
    ].join("");
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    "<title>muster's time or memory, as a multiple of its peer's or its floor's</title>",
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    '<text x="8" y="22">A tick marks each goal. Blue meets it, and orange misses it. The scale is logarithmic.</text>',
    `<text x="${axis - 8}" y="22" text-anchor="end">muster takes less</text><text x="${axis + 8}" y="22">muster takes more</text>`,
    `<path d="M${axis} 10V${height}" stroke="#888"/>`,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
