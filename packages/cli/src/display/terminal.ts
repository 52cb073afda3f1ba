import { styleText } from "node:util";
import { describeError } from "@muster/base";
import { hasCode } from "@muster/protocol";
import { plainJson, plainLine, plainText } from "@muster/text";
import { exitCodes } from "../exit-codes.ts";
import { layOutTable } from "./table.ts";

type Style = Parameters<typeof styleText>[0];

/** Whether a stream may be given colours and cursor movements. */
export function supportsEscapes(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export function paint(style: Style, text: string): string {
  return supportsEscapes(process.stdout) ? styleText(style, text, { validateStream: false }) : text;
}

let statusLines = 0;

/** Shows a line at the foot of the terminal, until the next is shown or anything is printed. */
export function showStatus(line: string): void {
  showStatusLines(line === "" ? [] : [line.slice(0, (process.stderr.columns || 80) - 1)]);
}

/** The same for several lines, which must fit the terminal. */
export function showStatusLines(lines: readonly string[]): void {
  if (!supportsEscapes(process.stderr) || lines.length + statusLines === 0) return;
  const erase = statusLines > 1 ? `\r\x1b[${statusLines - 1}A\x1b[J` : "\r\x1b[K";
  process.stderr.write(erase + lines.join("\n"));
  statusLines = lines.length;
}

export function onOutputError(error: unknown): void {
  // Whoever was reading, such as `head`, has all that it wants. A job goes on without its client.
  if (hasCode(error, "EPIPE")) process.exit(exitCodes.outputClosed);
  warn(`cannot write the output: ${describeError(error)}`);
  process.exit(exitCodes.refused);
}
process.stdout.on("error", onOutputError);
process.stderr.on("error", () => {});

export function print(line: string): void {
  showStatus("");
  process.stdout.write(`${line}\n`);
}

/** Waits until a slow reader has caught up, so that what it has not read does not pile up here. */
export async function printed(): Promise<void> {
  if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once("drain", resolve));
}

export function printJson(value: unknown): void {
  print(plainJson(value));
}

/** Says something on standard error. */
export function warn(message: string): void {
  showStatus("");
  process.stderr.write(`muster: ${plainText(message)}\n`);
}

/** Fits the table to the terminal, if the output is one. table.ts lists the headings whose columns are never cut. */
export function printTable(headings: readonly string[], rows: readonly (readonly string[])[]): void {
  const { isTTY, columns } = process.stdout;
  // A terminal that does not know its size reports 0.
  const { lines, omitted } = layOutTable(headings, rows, (isTTY && columns) || undefined);
  print([paint("bold", lines[0] ?? ""), ...lines.slice(1)].join("\n"));
  if (omitted.length > 0) warn(`no room for ${omitted.join(", ")}: widen the terminal, or add | cat`);
}

/** A line for each field that has a value. */
export function printFields(fields: Readonly<Record<string, string | undefined>>): void {
  const shown = Object.entries(fields).filter(([, value]) => value);
  const width = Math.max(...shown.map(([name]) => name.length)) + 2;
  for (const [name, value] of shown) print(plainLine(name.padEnd(width) + value));
}

/** An RFC 3339 time, to the second. */
export function timeText(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}
