import { plainLine } from "@muster/text";
import { cutToWidth, widthOf } from "./text-width.ts";

/** The headings of columns that hold ids and names. People copy those into their next command, so none is ever cut. */
const idHeadings = new Set(["ID", "NAME", "JOB", "PARENT", "MEMBER", "HANDLER", "VIA", "GATEWAY NOW"]);

const gap = "  ";
/** A column is cut no narrower than this, or than its heading. */
const minWidth = 8;
/** Without a terminal nothing is cut, but a cell that is wider than this does not pad every other row to its width. */
const maxPaddedWidth = 256;

export interface Table {
  /** The headings, and then a line for each row. */
  readonly lines: string[];
  /** The headings of the columns for which there was no room. */
  readonly omitted: string[];
}

interface Column {
  readonly heading: string;
  /** The heading is the first. */
  readonly cells: readonly string[];
  readonly isId: boolean;
  readonly minWidth: number;
  width: number;
}

/**
 * Lays out a table. To fit in `maxWidth`, it first cuts the widest columns, and then leaves out the last ones. Only
 * ids that are too long by themselves make it wider.
 */
export function layOutTable(
  headings: readonly string[],
  rows: readonly (readonly string[])[],
  maxWidth = Number.POSITIVE_INFINITY,
): Table {
  const fits = Number.isFinite(maxWidth);
  const all = headings.map((heading, i) => columnOf(heading, [heading, ...rows.map((row) => row[i] ?? "")], fits));
  const columns = [...all];
  while (totalOf(columns, "minWidth") > maxWidth) {
    const last = columns.findLastIndex(({ isId }) => !isId);
    if (last < 0 || columns.length === 1) break;
    columns.splice(last, 1);
  }
  if (fits) narrow(columns, maxWidth);

  const cellOf = ({ cells, width }: Column, row: number): string => {
    const text = fits ? cutToWidth(cells[row] ?? "", width) : (cells[row] ?? "");
    return text + " ".repeat(Math.max(0, width - widthOf(text)));
  };
  const lineOf = (row: number): string => columns.map((column) => cellOf(column, row)).join(gap);
  return {
    lines: Array.from({ length: rows.length + 1 }, (_, row) => lineOf(row).trimEnd()),
    omitted: all.filter((column) => !columns.includes(column)).map(({ heading }) => heading),
  };
}

function columnOf(heading: string, texts: readonly string[], fits: boolean): Column {
  const cells = texts.map(plainLine);
  const widths = cells.map(widthOf).filter((width) => fits || width <= maxPaddedWidth);
  const width = widths.reduce((widest, each) => Math.max(widest, each), 1);
  const isId = idHeadings.has(heading);
  // Half a time tells nothing.
  const isTime = cells.some((cell) => /^\d{4}-\d\d-\d\dT[\d:.]{8,12}Z$/.test(cell)) && width <= 24;
  const least = isId || isTime ? width : Math.max(minWidth, widthOf(cells[0] ?? ""));
  return { heading, cells, isId, width, minWidth: Math.min(width, least) };
}

function totalOf(columns: readonly Column[], measure: "width" | "minWidth"): number {
  return columns.reduce((total, column) => total + column[measure], gap.length * (columns.length - 1));
}

/** Takes room from whichever column is widest, so that short columns stay whole. */
function narrow(columns: readonly Column[], maxWidth: number): void {
  for (const column of columns) column.width = Math.max(column.minWidth, Math.min(column.width, maxWidth));
  for (let excess = totalOf(columns, "width") - maxWidth; excess > 0; excess--) {
    const [widest] = columns.filter(({ width, minWidth }) => width > minWidth).sort((a, b) => b.width - a.width);
    if (widest === undefined) return;
    widest.width--;
  }
}
