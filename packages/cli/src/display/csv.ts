import type { Json } from "@muster/base";
import { plainText } from "@muster/text";
import { print } from "./terminal.ts";

/** What begins a formula. Spreadsheets for East Asia take the full-width signs too. */
const formulaStart = /^[\t\n]|^[\s"]*[=+\-@＝＋－＠]/;
/** A spreadsheet that splits at semicolons or tabs does not see the quotes around a field, so a cell can begin here. */
const innerFormulaStart = /(?<=[;\t\n])(?=[ "]{0,100}[=+\-@＝＋－＠])/g;

const monthNames = "january february march april may june july august september october november december".split(" ");
const month = `(?:sept|${monthNames.map((name) => `${name.slice(0, 3)}|${name}`).join("|")})`;
/** Text that a spreadsheet would turn into something else. */
const converted = [
  // Numbers, with separators, an exponent, a currency, a percent sign, or an accountant's parentheses.
  /^\(?[$€£¥]?(?:\d[\d,]*(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)? ?[%$€£¥]?\)?$/i,
  // Dates, fractions and times.
  /^(?:\d+ )?\d{1,4}[-/]\d{1,4}(?:[-/]\d{1,4})?(?:[ T]\d\d?:[\d:.]+)?$/,
  /^\d+:\d\d?(?::\d\d?)?(?:\.\d+)?(?: ?[ap]m)?$|^\d\d? ?[ap]m$/i,
  new RegExp(`^(?:\\d\\d?[-/ ]?${month}(?:[-/ ]?\\d{2,4})?|${month}[-/ ]?\\d{1,4}(?:,? \\d{4})?)$`, "i"),
  /^(?:true|false|#[a-z/0]+[!?]?)$/i,
];
/** Nothing longer is taken for a number or a date. */
const maxConvertedLength = 400;
/** A spreadsheet shows a number with more digits in scientific notation. */
const plainNumber = /^(?:0|[1-9]\d{0,10})(?:\.\d{0,3}[1-9])?$/;

/**
 * One field, which a spreadsheet shows as it is written. Text that it would run as a formula or convert, such as 12.10
 * or 007, gets an apostrophe in front. So does text that begins with one, so a program can take one off any field.
 */
export function csvField(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = plainText(typeof value === "string" ? value : JSON.stringify(value)).replace(innerFormulaStart, "'");
  return formulaStart.test(text) || text.startsWith("'") || wouldBeConverted(text) ? `'${text}` : text;
}

function wouldBeConverted(text: string): boolean {
  if (text.length > maxConvertedLength || plainNumber.test(text)) return false;
  return converted.some((pattern) => pattern.test(text.trim()));
}

/** As RFC 4180 has it. */
export async function formatCsv(rows: readonly (readonly (Json | undefined)[])[]): Promise<string> {
  const { stringify } = await import("csv-stringify/sync");
  const csv = stringify(
    rows.map((row) => row.map(csvField)),
    { record_delimiter: "windows", quoted_match: /[\n;\t]/ },
  );
  // Excel reads UTF-8 only after a byte order mark. Many programs trip over one, so ASCII goes without.
  return /[^\0-\x7f]/.test(csv) ? `\ufeff${csv}` : csv;
}

export async function printCsv(rows: readonly (readonly (Json | undefined)[])[]): Promise<void> {
  print((await formatCsv(rows)).slice(0, -"\n".length));
}
