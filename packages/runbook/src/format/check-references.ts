import type { Reference } from "../expressions/syntax.ts";
import { likelyName } from "../likely-name.ts";
import { variableOf } from "../parameters.ts";
import type { Parameter } from "../runbook.ts";

/** What a step may refer to. */
export interface Names {
  readonly parameters: readonly Parameter[];
  /** The ids of all the runbook's steps. */
  readonly steps: readonly string[];
  /** How many of those have finished when the expression is evaluated. */
  readonly finished: number;
  fileExists(path: string): boolean;
}

const memberFields = ["id", "labels", "facts"];
export const outputFields = ["stdout", "stderr", "value"] as const;
const verdictFields = ["status", "reason", "changed", "skipped", "exitCode"];

/** Says what is wrong with the reference, if anything. */
export function checkReference([variable, name, field]: Reference, names: Names): string | undefined {
  const unless = (known: readonly string[], given: string | undefined, complaint: string): string | undefined =>
    given === undefined || known.includes(given) ? undefined : `${complaint} ${given}${likelyName(given, known)}`;
  const parameters = names.parameters.map((each) => each.name);
  if (variable === "params") return unless(parameters, name, "the runbook has no parameter");
  if (variable === "member") return unless(memberFields, name, "a member has no field");
  if (variable !== "steps") {
    return parameters.includes(variable)
      ? `there is no variable ${variable}: did you mean params.${variable}?`
      : unless(["params", "member", "steps"], variable, "there is no variable");
  }
  if (name === undefined) return "name the step, as in steps.ID.changed";
  const hyphenated = names.steps.find((id) => id.startsWith(`${name}-`));
  if (hyphenated && !names.steps.includes(name)) return `there is no step ${name}: write steps["${hyphenated}"]`;
  if (names.steps.indexOf(name) >= names.finished) {
    return `the step ${name} has not run yet at this point: refer to an earlier step, or move this one after it`;
  }
  return (
    unless(names.steps, name, "there is no step") ??
    unless([...verdictFields, ...outputFields], field, "a step's result has no field")
  );
}

/** For the command of `sh`, in which a mistyped variable would be empty. */
export function checkVariables(command: string, { parameters }: Names): string | undefined {
  const known = parameters.map(({ name }) => variableOf(name));
  const unknown = command.match(/(?<=\$\{?)PARAM_\w+/g)?.find((variable) => !known.includes(variable));
  return unknown && `no parameter sets ${unknown}${likelyName(unknown, known)}`;
}

/** Whether it may read text that a member chose. */
export function readsUntrusted([variable, name, field]: Reference): boolean {
  if (variable === "member") return name === undefined || name === "facts";
  return variable === "steps" && !verdictFields.includes(field ?? "");
}
