import type { Expression } from "../expressions/expression.ts";
import { ExpressionError } from "../expressions/expression-error.ts";
import { type Action, actionsOf, type Step } from "../runbook.ts";
import { evaluatorFor, explainFailure, isTrue } from "./evaluate.ts";
import type { Plan, PlannedMember } from "./plan.ts";
import { mayBeChecked } from "./run-action.ts";

/** Why the execution is sure to go wrong, if that can be known before any step has run. */
export function foresee(plan: Plan): string | undefined {
  const { runbook, stages, members } = plan;
  if (plan.check && !actionsOf(runbook).some(mayBeChecked)) {
    return "none of the runbook's steps can be checked: only modules and pushes can say what they would change";
  }
  const stepsOf = members.map((): Step[] => []);
  for (const [i, stage] of runbook.stages.entries()) {
    const steps = stage.steps.map((step) => runbook.steps[step] as Step);
    for (const member of stages[i]?.members ?? []) stepsOf[member]?.push(...steps);
  }
  for (const [i, member] of members.entries()) {
    const own = stepsOf[i] ?? [];
    for (const step of own) {
      const problem = problemOf(plan, member, own, step);
      if (problem) return `on ${member.id}, the step ${step.id} would fail: ${problem}`;
    }
  }
  return undefined;
}

function problemOf(plan: Plan, member: PlannedMember, own: readonly Step[], step: Step): string | undefined {
  const evaluate = evaluatorFor(plan, member, undefined);
  const stepsReadBy = ({ references }: Expression): string[] =>
    references.flatMap(([variable, id = ""]) => (variable === "steps" ? id : []));
  const isOwn = (id: string): boolean => own.some((each) => each.id === id);

  for (const { when, expressions } of [step, step.undo ?? []].flat() satisfies Action[]) {
    for (const expression of when ? [when, ...expressions.filter((each) => each !== when)] : expressions) {
      const ids = stepsReadBy(expression);
      if (expression !== when && ids.some(isOwn)) continue;
      try {
        if (expression !== when) evaluate(expression);
        else if (!isTrue(when, evaluate)) return undefined;
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        // Whether the action runs at all is for an earlier step to decide.
        if (ids.some(isOwn)) return undefined;
        return ids[0]
          ? `it reads the step ${ids[0]}, of a stage that this member is not in`
          : explainFailure(plan, error);
      }
    }
  }
  return undefined;
}
