import { RE2JS } from "@bufbuild/re2";
import { formatBytes, quote } from "@muster/base";
import { invalid, limits } from "@muster/protocol";
import { likelyName } from "./likely-name.ts";
import type { Parameter } from "./runbook.ts";

/** Each as it was typed. A parameter that was not given, and has no default, is absent. */
export type ParameterValues = Readonly<Record<string, string>>;

export const variableOf = (name: string): string => `PARAM_${name.toUpperCase()}`;

/** RE2 does not backtrack, so no value can make a pattern slow. */
export const compilePattern = (pattern: string): RE2JS => RE2JS.compile(pattern);

/** Why the parameter cannot have this value. The answer never repeats the value, which may be a secret. */
export function whyNotValue({ type, choices, pattern }: Parameter, value: string): string | undefined {
  if (Buffer.byteLength(value) > limits.parameterBytes)
    return `is over the limit of ${formatBytes(limits.parameterBytes)}`;
  if (value.includes("\0")) return "holds a NUL character";
  if (type === "number" && !/^-?\d{1,15}(\.\d{1,15})?$/.test(value)) return "must be a number, such as 3 or 0.5";
  if (type === "boolean" && !["true", "false"].includes(value)) return "must be true or false";
  if (type === "choice" && !choices.includes(value)) return `must be one of ${choices.join(", ")}`;
  if (pattern !== undefined && !compilePattern(pattern).testExact(value)) return `must match ${pattern}`;
  return undefined;
}

/** Checks the values of a call, and fills in the defaults. */
export function bindParameters(parameters: readonly Parameter[], given: ParameterValues): ParameterValues {
  const names = parameters.map(({ name }) => name);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw invalid(`the runbook has no parameter ${quote(unknown)}${likelyName(unknown, names)}`);
  const entries = parameters.flatMap((parameter) => {
    const { name, required, defaultValue } = parameter;
    const value = Object.hasOwn(given, name) ? given[name] : defaultValue;
    // An empty value is what `version=$VERSION` becomes if the variable is not set.
    if (required && !value) throw invalid(`the parameter ${name} is required: give ${name}=VALUE`);
    if (value === undefined) return [];
    const problem = whyNotValue(parameter, value);
    if (problem) throw invalid(`the parameter ${name} ${problem}`);
    return [[name, value]];
  });
  return Object.fromEntries(entries);
}

export function textOf({ name, type }: Parameter, values: ParameterValues): string {
  return (Object.hasOwn(values, name) ? values[name] : undefined) ?? (type === "boolean" ? "false" : "");
}

/** As expressions see it. */
export function typedValueOf(parameter: Parameter, values: ParameterValues): string | number | boolean | null {
  const text = textOf(parameter, values);
  if (parameter.type === "number") return text === "" ? null : Number(text);
  return parameter.type === "boolean" ? text === "true" : text;
}
