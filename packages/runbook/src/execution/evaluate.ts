import { excerpt, formatBytes, type JsonObject } from "@muster/base";
import { limits } from "@muster/protocol";
import type { Bindings, Expression } from "../expressions/expression.ts";
import { ExpressionError } from "../expressions/expression-error.ts";
import { reaches } from "../expressions/syntax.ts";
import type { Evaluate } from "../expressions/template.ts";
import { outputFields } from "../format/check-references.ts";
import { textOf, typedValueOf } from "../parameters.ts";
import { type Action, actionsOf, type Runbook } from "../runbook.ts";
import type { Plan, PlannedMember } from "./plan.ts";
import { isUnchecked, type MemberProgress } from "./progress.ts";

/** Evaluates expressions for one member. It throws ExpressionErrors. */
export function evaluatorFor(plan: Plan, member: PlannedMember, progress: MemberProgress | undefined): Evaluate {
  const { runbook, parameters: values } = plan;
  return (expression) => {
    const { id, labels = {}, facts = {} } = member;
    const reads = (...path: string[]): boolean => expression.references.some((each) => reaches(each, ...path));
    const bindings: Bindings = {
      params: Object.fromEntries(runbook.parameters.map((each) => [each.name, typedValueOf(each, values)])),
      member: { id, labels, facts: reads("member", "facts") ? facts : {} },
      steps: progress ? resultsFor(runbook, progress, reads) : {},
    };
    const value = expression.evaluate(bindings);
    // As a number, 1.10 would lose its 0.
    const parameter = runbook.parameters.find(({ name }) => expression.text === `params.${name}`);
    const text = typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
    return { value, text: parameter ? textOf(parameter, values) : text };
  };
}

function resultsFor(runbook: Runbook, progress: MemberProgress, reads: (...path: string[]) => boolean): JsonObject {
  const entries = runbook.steps.flatMap(({ id }, step) => {
    const run = progress.steps[step];
    if (run === undefined || !reads("steps", id)) return [];
    const { status, reason = "", exitCode = null } = run;
    const skipped = status === "skipped";
    const hasOutput = !skipped && run.request !== undefined && !run.reboot;
    const kept = hasOutput ? progress.outputs[step] : { stdout: "", stderr: "", value: null };
    const output = outputFields
      .filter((field) => reads("steps", id, field))
      .map((field) => {
        if (kept?.[field] !== undefined) return [field, kept[field]];
        const why = `it is over ${formatBytes(limits.stepOutputBytes)}, or the mesh no longer had it`;
        throw new ExpressionError(`the ${field} of the step ${id} was not kept: ${why}`);
      });
    const changed = progress.changed.includes(step);
    return [[id, { status, reason, exitCode, skipped, changed, ...Object.fromEntries(output) }]];
  });
  return Object.fromEntries(entries);
}

export function isTrue(condition: Expression, evaluate: Evaluate): boolean {
  const { value } = evaluate(condition);
  if (typeof value === "boolean") return value;
  throw new ExpressionError(
    `the condition ${condition.text} is neither true nor false: compare its value with something`,
  );
}

/** CEL's messages may quote a value. */
export function explainFailure({ sensitive }: Plan, { message }: ExpressionError): string {
  return sensitive ? "an expression failed, and its error may hold a secret" : excerpt(message, limits.stepErrorLength);
}

/** Whether the action reads the result of a step that a check could not run. */
export function readsUnchecked({ steps }: Runbook, { expressions }: Action, progress: MemberProgress): boolean {
  const references = expressions.flatMap((expression) => expression.references);
  return steps.some(({ id }, i) => isUnchecked(progress.steps[i]) && references.some((it) => reaches(it, "steps", id)));
}

/** Whether any expression of the runbook may read something at or beneath this path. */
export function isRead(runbook: Runbook, ...path: string[]): boolean {
  return referencesOf(runbook).some((reference) => reaches(reference, ...path));
}

/** The names of the facts that the runbook reads, or "all" if it does not spell them out. */
export function factsReadBy(runbook: Runbook): string[] | "all" {
  const names = referencesOf(runbook).flatMap((reference) =>
    reaches(reference, "member", "facts") ? [reference[2]] : [],
  );
  return names.includes(undefined) ? "all" : [...new Set(names as string[])];
}

function referencesOf(runbook: Runbook): Expression["references"] {
  return actionsOf(runbook).flatMap(({ expressions }) => expressions.flatMap(({ references }) => references));
}
