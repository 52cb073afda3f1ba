import type { Expression } from "../expressions/expression.ts";
import type { Reference, ValueType } from "../expressions/syntax.ts";
import type { Names } from "./check-references.ts";

const typesOfFields: Readonly<Record<string, ValueType>> = {
  status: "text",
  reason: "text",
  stdout: "text",
  stderr: "text",
  changed: "a boolean",
  skipped: "a boolean",
  exitCode: "a number",
};

/** In CEL, values of two types are simply unequal. So `params.force == "true"` would skip its step in silence. */
export function checkComparisons({ comparisons }: Expression, names: Names): string[] {
  return comparisons.flatMap(({ reference, literal }) => {
    const type = typeOf(reference, names);
    const advice = type === "text" ? "put the value in quotes" : "write the value without quotes";
    return type && type !== literal
      ? `${reference.join(".")} is ${type}, and is compared with ${literal}: ${advice}`
      : [];
  });
}

export function checkCondition({ text, references: [reference] }: Expression, names: Names): string | undefined {
  const type = reference && text === reference.join(".") ? typeOf(reference, names) : undefined;
  return type && type !== "a boolean"
    ? `${text} is ${type}, and not true or false: compare it with something`
    : undefined;
}

/** Undefined if it is known only once the step runs. */
function typeOf([variable, name, field, ...more]: Reference, { parameters }: Names): ValueType | undefined {
  if (more.length > 0) return undefined;
  if (variable === "steps") return field === undefined ? undefined : typesOfFields[field];
  if (variable === "member") return name === (field === undefined ? "id" : "labels") ? "text" : undefined;
  const { type } = (variable === "params" && !field && parameters.find((each) => each.name === name)) || {};
  return type === "number" ? "a number" : type === "boolean" ? "a boolean" : type && "text";
}
