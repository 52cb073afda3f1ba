// What the executions and the slots of the fault run do. Each command notes its start and its success in one file.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Random } from "../random.ts";

/** What a command wrote. `member` is the one that it ran for, and `action` is such as "a" or "undo-a". */
export interface TraceLine {
  readonly event: "start" | "end";
  readonly job: string;
  readonly number: number;
  readonly member: string;
  readonly action: string;
}

/** Every runbook has these steps, in this order. */
export const steps = [
  { id: "a", retries: 0, hasUndo: true },
  { id: "b", retries: 0, hasUndo: true },
  { id: "c", retries: 2, hasUndo: false },
  { id: "d", retries: 0, hasUndo: false },
] as const;

const shapes = ["at-once", "rolling", "delegated", "staged"] as const;

export interface PlannedExecution {
  readonly number: number;
  readonly runbook: (typeof shapes)[number];
  readonly members: readonly string[];
  /** Such as "agent-1 c": the step that fails the first time that it runs for that member. */
  readonly failing: string;
  readonly control: "none" | "pause" | "cancel" | "cancel and undo";
  readonly controlAfterMs: number;
  /** Whether it is resumed, once, if it fails. */
  readonly resumes: boolean;
}

export function planExecution(random: Random, number: number, members: readonly string[]): PlannedExecution {
  const pick = <Item>(items: readonly Item[]): Item => random.shuffled(items)[0] as Item;
  const chosen = random.shuffled(members).slice(0, random.between(1, 3));
  return {
    number,
    runbook: pick(shapes),
    members: chosen,
    failing: random.oneIn(3) ? `${chosen[0]} ${pick(steps).id}` : "none",
    control: random.oneIn(5) ? pick(["pause", "cancel", "cancel and undo"] as const) : "none",
    controlAfterMs: random.between(0, 1000),
    resumes: random.oneIn(2),
  };
}

/** `PARAM_NUMBER` tells executions apart. A slot's commands have 0 there, and are known by their jobs. */
export function commandOf(dir: string, action: string): string {
  return [
    `member=\${FOR:-$MUSTER_MEMBER_ID} number=\${PARAM_NUMBER:-0}`,
    `note() { echo "$1 $MUSTER_JOB_ID $number $member ${action}" >> ${dir}/trace; }`,
    "note start",
    "sleep 0.1",
    `if [ "$PARAM_FAILING" = "$member ${action}" ] && mkdir ${dir}/failed-$number 2> /dev/null; then exit 1; fi`,
    "note end",
  ].join("\n");
}

export function runbooksOf(dir: string, delegate: string): { readonly name: string }[] {
  const parameters = { number: { type: "number", default: 0 }, failing: { default: "none" } };
  const stepsWith = (more: object): object[] =>
    steps.map(({ id, retries, hasUndo }) => {
      const actionOf = (action: string): object => ({ sh: commandOf(dir, action), ...(id === "b" && more) });
      const retry = retries > 0 && { retry: { times: retries, every: "200ms" } };
      return { id, ...actionOf(id), ...retry, ...(hasUndo && { undo: actionOf(`undo-${id}`) }) };
    });
  const plain = { target: "*", steps: stepsWith({}) };
  const bodies = {
    "at-once": plain,
    rolling: { ...plain, rollout: { batch: 1, wait: "100ms", max_failures: 1 } },
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a runbook's expression
    delegated: { ...plain, steps: stepsWith({ on: delegate, env: { FOR: "${{ member.id }}" } }) },
    staged: { stages: [0, 2].map((first) => ({ ...plain, steps: plain.steps.slice(first, first + 2) })) },
  };
  return shapes.map((name) => ({ name, parameters, ...bodies[name] }));
}

export function readTrace(dir: string): TraceLine[] {
  const lines = readFileSync(join(dir, "trace"), "utf8").split("\n").slice(0, -1);
  return lines.map((line) => {
    const [event, job, number, member, action] = line.split(" ");
    return { event, job, number: Number(number), member, action } as TraceLine;
  });
}
