import { isJsonObject } from "@muster/base";
import type { Job, JobCall } from "@muster/client";
import { formatDuration } from "@muster/protocol";
import { plainJson, plainLine } from "@muster/text";

type Listed = Pick<Job, "function" | "preview" | "title" | "play"> & { readonly sensitive?: boolean };

/** The beginning of a call, for a table. */
export function previewOf({ function: name, preview, title, play, sensitive }: Listed): string {
  const call = `${play ? "play" : name} ${sensitive ? "(sensitive)" : preview}`.trimEnd();
  return title ? `${title}: ${call}` : call;
}

/** A whole call, with nothing cut or hidden: the function with its arguments, and then a line of options if it has any. */
export function callLinesOf(job: Job, call: JobCall): string[] {
  const { id: _, files: __, function: name, target, title, args = [], kwargs = {}, withheld = [], ...options } = call;
  const words = [
    job.play ? "play" : name,
    // One argument alone, such as a shell's command, cannot be mistaken for several.
    ...args.map((arg) => (args.length === 1 ? asLine(arg) : asWord(arg))),
    ...Object.entries(kwargs).map(([key, value]) =>
      typeof value === "string" ? `${asWord(key)}=${asWord(value)}` : `${asWord(key)}:=${plainJson(value)}`,
    ),
    ...(withheld.length === 0 ? [] : [noteOn(withheld, job)]),
  ];
  // A token with a scope is not shown a target that reaches outside it.
  const where = target && ` on ${asLine(target)}`;
  const flags = Object.entries(options).flatMap(([key, value]) => flagsOf(key, value));
  return [
    `${title ? `${asLine(title)}: ` : ""}${words.join(" ")}${where}, by ${job.publisher} at ${job.createdAt}`,
    ...(flags.length > 0 ? [`with ${flags.join(" ")}`] : []),
  ];
}

function noteOn(withheld: readonly string[], { sensitive }: Job): string {
  if (!withheld.includes("*")) return `(withheld: ${withheld.map(asWord).join(", ")})`;
  return sensitive ? "(sensitive)" : "(arguments withheld)";
}

/** An option of the library, as the command's flags give it. */
function flagsOf(key: string, value: unknown): string[] {
  if (key === "stdin") return ["--stdin"];
  if (key === "singleMember") return ["--raw"];
  if (key === "okExitCodes") return [`--ok-exit ${value}`];
  // Every pull has this, and no flag sets it.
  if (key === "deliveries") return [];
  const name = key
    .replace(/Ms$|(?<=^label|^annotation)s$/, "")
    .replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  if (value === true) return [`--${name}`];
  if (key.endsWith("Ms")) return [`--${name} ${formatDuration(Number(value))}`];
  if (key === "fromJob") return [`--${name} ${asWord(Object.values(value as object).join(":"))}`];
  if (!isJsonObject(value)) return [`--${name} ${asWord(String(value))}`];
  return Object.entries(value).map(([each, text]) => `--${name} ${asWord(each)}=${asWord(String(text))}`);
}

/** Text that a terminal would not show as it is becomes a JSON string. */
const asLine = (text: string): string => (plainLine(text) === text && text !== "" ? text : plainJson(text));

const asWord = (text: string): string => (/[\s"']/.test(text) ? plainJson(text) : asLine(text));
