// Between a function's form and a job's arguments, in both directions.
import { type Json, type JsonObject, quote } from "@muster/base";
import { type FunctionInfoJson, invalid, type ParameterInfoJson } from "@muster/protocol";
import { parseJobArguments } from "@muster/text";

export interface TypedArguments {
  /** What is in each parameter's field. An empty field gives nothing. */
  readonly values: Readonly<Record<string, string>>;
  /** Lines of KEY=TEXT or KEY:=JSON, as the command takes them. */
  readonly others: string;
}

export interface Arguments {
  readonly args: string[];
  readonly kwargs: JsonObject;
}

export const fieldOf = ({ values }: TypedArguments, name: string): string =>
  Object.hasOwn(values, name) ? (values[name] ?? "") : "";

export function toArguments(typed: TypedArguments, { parameters }: FunctionInfoJson): Arguments {
  const { args: strays, kwargs } = parseJobArguments("", linesOf(typed.others), 0);
  if (strays[0] !== undefined) throw invalid(`${quote(strays[0])} is neither KEY=TEXT nor KEY:=JSON`);
  const args: string[] = [];
  let hasGap = false;
  for (const parameter of parameters) {
    const { name, type, required, positional } = parameter;
    const text = fieldOf(typed, name);
    const isAmongOthers = Object.hasOwn(kwargs, name);
    if (text === "" && required && !isAmongOthers) throw invalid(`fill in the field "${name}"`);
    if (text !== "" && isAmongOthers) throw invalid(`the argument ${name} is given twice`);
    hasGap ||= positional && text === "";
    if (text === "") continue;
    if (positional && !hasGap) args.push(...(type === "words" ? wordsOf(text) : [text]));
    else kwargs[name] = namedValueOf(text, parameter);
  }
  return { args, kwargs };
}

/** Whatever a field would change on the way goes among the others, so a job that is run again is the same job. */
export function fromArguments({ args, kwargs }: Arguments, { parameters }: FunctionInfoJson): TypedArguments {
  const values: Record<string, string> = {};
  const named = new Map(Object.entries(kwargs));
  const rest = [...args];
  for (const parameter of parameters) {
    const { name, type, positional } = parameter;
    if (positional && rest.length > 0) {
      const text = type === "words" ? textOfWords(rest.splice(0)) : (rest.shift() ?? "");
      if (text === "") named.set(name, "");
      else values[name] = text;
      continue;
    }
    const value = named.get(name);
    const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
    const back = positional ? text : namedValueOf(text, parameter);
    const isChoice = choicesOf(parameter)?.includes(text) ?? true;
    if (text === "" || !isChoice || JSON.stringify(back) !== JSON.stringify(value)) continue;
    values[name] = text;
    named.delete(name);
  }
  if (rest.length > 0) throw invalid("the job has more positional arguments than its function now takes");
  return { values, others: [...named].map(([key, value]) => namedWordOf(key, value)).join("\n") };
}

/** The values to choose from. Undefined if the value is typed. */
export function choicesOf({ type, choices }: ParameterInfoJson): string[] | undefined {
  if (type === "boolean") return ["true", "false"];
  return choices.length > 0 && type !== "list" ? [...new Set(choices)].filter(Boolean) : undefined;
}

/** A named argument as the command takes it, on one line. */
export function namedWordOf(key: string, value: Json): string {
  return typeof value === "string" && !/[\r\n]/.test(value) ? `${key}=${value}` : `${key}:=${JSON.stringify(value)}`;
}

/** Text that is not JSON of the parameter's type stays text. The function converts it, or says why it cannot. */
function namedValueOf(text: string, { type }: ParameterInfoJson): Json {
  if (type === "words") return wordsOf(text);
  const json = parsed(text);
  const isOfType = {
    boolean: typeof json === "boolean",
    number: typeof json === "number" && String(json) === text.trim(),
    list: Array.isArray(json),
    object: typeof json === "object" && json !== null,
    any: typeof json === "object" && json !== null,
  }[type];
  return isOfType ? (json as Json) : text;
}

/** One word a line, or a list in JSON for words that are empty or have several lines. */
function wordsOf(text: string): string[] {
  const json = parsed(text);
  return Array.isArray(json) && json.every((word) => typeof word === "string") ? json : linesOf(text);
}

function textOfWords(words: string[]): string {
  const lines = words.join("\n");
  return JSON.stringify(wordsOf(lines)) === JSON.stringify(words) && !lines.includes("\r")
    ? lines
    : JSON.stringify(words);
}

const linesOf = (text: string): string[] => text.split(/\r?\n/).filter((line) => line.trim() !== "");

function parsed(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
