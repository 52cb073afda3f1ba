import { type Json, type JsonObject, messageOf, quote } from "@muster/base";
import { checkSha256, isOctalMode, type parameterTypes, parseDuration } from "@muster/protocol";
import { invalidArguments } from "../run-failure.ts";
import { didYouMean } from "./did-you-mean.ts";

/** A parser for each type of parameter. No other code converts an argument. */
const parsers = {
  any: (value: Json): Json => value,
  text(value: Json): string {
    if (typeof value !== "string") throw new Error("it must be text");
    return value;
  },
  number(value: Json): number {
    const isDecimal = typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value);
    if (typeof value !== "number" && !isDecimal) throw new Error("it must be a number");
    return Number(value);
  },
  boolean(value: Json): boolean {
    if (!/^(true|false|yes|no)$/i.test(String(value))) throw new Error("it must be true or false");
    return /^(true|yes)$/i.test(String(value));
  },
  /** In milliseconds. */
  duration: (value: Json): number => parseDuration(String(value)),
  mode(value: Json): number {
    if (typeof value !== "string" || !isOctalMode(value)) throw new Error("it must be octal text, such as 0644");
    return Number.parseInt(value, 8);
  },
  sha256(value: Json): string {
    checkSha256(String(value));
    return String(value);
  },
  /** Takes all the remaining positional arguments. */
  words(value: Json): string[] {
    if (!Array.isArray(value) || !value.every((word) => typeof word === "string"))
      throw new Error("it must be a list of text");
    return value;
  },
  /** Takes all the named arguments that no other parameter does. */
  rest: (value: Json): JsonObject => value as JsonObject,
} satisfies Record<(typeof parameterTypes)[number] | "rest", unknown>;

export interface Parameter {
  readonly type: keyof typeof parsers;
  readonly help: string;
  readonly required?: true;
  /** The parameter cannot be given by position. */
  readonly named?: true;
}

export type Parameters = Readonly<Record<string, Parameter>>;

export type Arguments<Declared extends Parameters> = {
  readonly [Name in keyof Declared]:
    | ReturnType<(typeof parsers)[Declared[Name]["type"]]>
    | (Declared[Name]["required"] extends true ? never : undefined);
};

interface Signature {
  readonly name: string;
  readonly parameters: Parameters;
}

export function usageOf({ name, parameters }: Signature): string {
  const words = Object.entries(parameters).map(([key, { type, required, named }]) => {
    if (type === "rest") return "[KEY=VALUE...]";
    const word = named ? `${key}=${type.toUpperCase()}` : `${key.toUpperCase()}${type === "words" ? "..." : ""}`;
    return required ? word : `[${word}]`;
  });
  return [name, ...words].join(" ");
}

/** Matches a job's arguments to a function's parameters. Every error includes the function's usage. */
export function bindArguments(
  signature: Signature,
  args: readonly string[],
  kwargs: JsonObject,
): Arguments<Parameters> {
  const { parameters } = signature;
  const usageError = (problem: string): Error => invalidArguments(`${problem}; usage: ${usageOf(signature)}`);

  const given = new Map<string, Json>(Object.entries(kwargs));
  const restKey = Object.keys(parameters).find((key) => parameters[key]?.type === "rest");
  const others = [...given].filter(([key]) => key === restKey || !Object.hasOwn(parameters, key));
  const unknown = others[0]?.[0];
  if (restKey !== undefined) {
    given.set(restKey, Object.fromEntries(others));
  } else if (unknown !== undefined) {
    throw usageError(`there is no parameter ${quote(unknown)}${didYouMean(unknown, Object.keys(parameters))}`);
  }

  const rest = [...args];
  for (const [key, { type, named }] of Object.entries(parameters)) {
    if (named || rest.length === 0) continue;
    if (given.has(key)) throw usageError(`${key} is given twice`);
    given.set(key, type === "words" ? rest.splice(0) : (rest.shift() ?? null));
  }
  if (rest.length > 0)
    throw usageError(`too many arguments: ${args.length}, and it takes ${args.length - rest.length}`);

  const bound = Object.entries(parameters).map(([key, { type, required }]) => {
    const value = given.get(key);
    if (value === undefined && required) throw usageError(`${key} is missing`);
    try {
      return [key, value === undefined ? undefined : parsers[type](value)];
    } catch (error) {
      throw usageError(`${key} is wrong: ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(bound);
}
