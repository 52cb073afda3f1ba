import { type ExecutionPlanInit, formatDuration, type PlannedActionInit } from "@muster/protocol";
import { plural, shellWord } from "@muster/text";
import type { Expression } from "../expressions/expression.ts";
import { ExpressionError } from "../expressions/expression-error.ts";
import { reaches } from "../expressions/syntax.ts";
import { type Evaluate, opening } from "../expressions/template.ts";
import type { Action, Amount, Rollout, Step } from "../runbook.ts";
import { evaluatorFor } from "./evaluate.ts";
import type { Plan, PlannedMember } from "./plan.ts";
import { callOf } from "./step-call.ts";

const membersShown = 20;
/** Keeps the answer inside one message, however large the parameters are. */
const shownByMemberLength = 500_000;

/** What an execution runs and where, as an approver reads it. It needs no secret, and shows none. */
export function describePlan(plan: Plan): ExecutionPlanInit {
  let room = shownByMemberLength;

  function describeAction(action: Action, members: readonly PlannedMember[]): PlannedActionInit {
    const { work, on, when, retry } = action;
    const call = textOf(plan, action, undefined);
    const callByMember: Record<string, string> = {};
    for (const member of members.slice(0, membersShown)) {
      const own = textOf(plan, action, member);
      room -= own === call ? 0 : own.length;
      if (own !== call && room > 0) callByMember[member.id] = own;
    }
    const retries = retry && `${plural(retry.times, "time")}, every ${formatDuration(retry.everyMs)}`;
    const name = work.kind === "call" ? work.function : work.kind === "push" ? "file.push" : undefined;
    return { on, when: when?.text, retry: retries, call, callByMember, function: name };
  }

  const stages = plan.runbook.stages.map(({ name, target, rollout, steps }, i) => {
    const members = plan.stages[i]?.members.map((member) => plan.members[member] as PlannedMember) ?? [];
    return {
      name,
      target,
      rollout: rollout && describeRollout(plan.stages[i]?.canaries ? rollout : { ...rollout, canary: undefined }),
      members: members.map(({ id }) => id),
      steps: steps.map((position) => {
        const step = plan.runbook.steps[position] as Step;
        const undo = step.undo && describeAction(step.undo, members);
        return { id: step.id, action: describeAction(step, members), undo };
      }),
    };
  });
  return { stages, files: plan.files.map(({ contents: _, ...file }) => file) };
}

function textOf(plan: Plan, action: Action, member: PlannedMember | undefined): string {
  const { work } = action;
  if (work.kind === "wait") return `wait ${formatDuration(work.ms)}`;
  const { function: name, args, kwargs, env, user, cwd } = callOf(plan, action, evaluateKnown(plan, member));
  const pairs = (values: object): string[] =>
    Object.entries(values).map(([key, value]) =>
      typeof value === "string" ? `${key}=${shellWord(value)}` : `${key}:=${shellWord(JSON.stringify(value))}`,
    );
  const options = [
    user && `as ${user}`,
    cwd && `in ${shellWord(cwd)}`,
    action.timeoutMs && `timeout ${formatDuration(action.timeoutMs)}`,
    action.okExitCodes.length > 0 && `ok exit ${action.okExitCodes.join()}`,
    ...pairs(Object.fromEntries(Object.keys(action.env).map((key) => [key, env[key]]))).map((pair) => `env ${pair}`),
  ].filter(Boolean);
  const words = args.map(shellWord);
  const { manifest: _, parents: __, ...pushed } = kwargs;
  const isPlain = Object.keys(kwargs).length === 0;
  let call = ["run", name, ...words, ...pairs(kwargs)];
  if (work.kind === "reboot") call = ["reboot within", formatDuration(work.withinMs), "by", ...words];
  else if (work.kind === "push") call = ["push", shellWord(work.from), ...words, ...pairs(pushed)];
  else if (name === "cmd.run" && isPlain) call = ["sh", args.join(" ").trimEnd()];
  else if (name === "cmd.exec" && isPlain) call = ["exec", ...words];
  return call.join(" ") + (options.length > 0 ? ` (${options.join(", ")})` : "");
}

/** Leaves an expression as it was written if it reads a step, a secret or, when none is given, the member. */
function evaluateKnown(plan: Plan, member: PlannedMember | undefined): Evaluate {
  const secrets = plan.runbook.parameters.filter(({ type }) => type === "secret");
  const evaluate = evaluatorFor(plan, member ?? { id: "", uid: "" }, undefined);
  const isKnown = ({ references }: Expression): boolean =>
    references.every(
      (reference) =>
        !reaches(reference, "steps") &&
        (member !== undefined || !reaches(reference, "member")) &&
        !secrets.some(({ name }) => reaches(reference, "params", name)),
    );
  return (expression) => {
    try {
      if (isKnown(expression)) return evaluate(expression);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
    }
    const text = `${opening} ${expression.text} }}`;
    return { value: text, text };
  };
}

function describeRollout({ batch, waitMs, maxFailures, canary, order }: Rollout): string {
  const amount = ({ value, isPercent }: Amount): string => `${value}${isPercent ? "%" : ""}`;
  const parts = [
    canary !== undefined && `canary ${canary}`,
    batch.length > 0 && `batch ${batch.map(amount).join()}`,
    waitMs > 0 && `wait ${formatDuration(waitMs)}`,
    order && `${order} order`,
    `max failures ${amount(maxFailures)}`,
  ];
  return parts.filter(Boolean).join(", ");
}
