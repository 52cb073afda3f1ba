import type { TaskOutcome } from "./generated/index.ts";

/** What the record of a play has as its function, for listings and for tokens' scopes. No agent has it. */
export const playFunction = "playbook.play";

/** Whether a step of a play may call it. */
export function isStepFunction(name: string): boolean {
  return name.startsWith("playbook.") || name === "file.read" || name === "file.write";
}

/** How long an agent keeps the result of a step that its caller has not collected. A caller waits as long for the mesh. */
export const stepKeptMs = 600_000;

/** How a task ended, as the word that users read and stores keep. TaskOutcome in job.proto explains each. */
export const taskOutcomes = ["ok", "changed", "skipped", "failed", "ignored", "rescued", "unreachable"] as const;
export type OutcomeWord = (typeof taskOutcomes)[number];

export function toTaskOutcome(word: OutcomeWord): TaskOutcome {
  return `TASK_OUTCOME_${word.toUpperCase() as Uppercase<OutcomeWord>}`;
}

export function fromTaskOutcome(outcome: TaskOutcome): OutcomeWord {
  return String(outcome).replace("TASK_OUTCOME_", "").toLowerCase() as OutcomeWord;
}
