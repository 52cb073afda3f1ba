import { matchesComparison } from "./comparison.ts";
import type { Expression } from "./expression.ts";
import { matchesPath } from "./key-path.ts";
import type { Meter } from "./meter.ts";
import { inSubnet } from "./subnet.ts";

/** What a target can see of a member. */
export interface Candidate {
  readonly id: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly facts: Readonly<Record<string, unknown>>;
}

const nodeSteps = 4;

export function matches(expression: Expression, member: Candidate, meter: Meter): boolean {
  meter.spend(nodeSteps);
  switch (expression.kind) {
    case "ids":
      return expression.ids.has(member.id);
    case "id-pattern":
      return expression.test(member.id, meter);
    case "labels":
    case "facts":
      return matchesPath(expression.splits, member[expression.kind], meter);
    case "comparison":
      return matchesComparison(expression.comparison, member.facts, meter);
    case "subnet":
      return inSubnet(expression.subnet, member.facts[expression.subnet.family], meter);
    case "not":
      return !matches(expression.operand, member, meter);
    case "and":
      return expression.operands.every((operand) => matches(operand, member, meter));
    case "or":
      return expression.operands.some((operand) => matches(operand, member, meter));
  }
}
