import { createHash } from "node:crypto";
import type { ActionKey, Plan } from "./plan.ts";
import {
  type Change,
  type MemberProgress,
  type OutputChange,
  type Phase,
  type Position,
  type Progress,
  runAt,
  type StepOutput,
  type StepRun,
  withOutput,
  withRun,
} from "./progress.ts";

/** What a decision has changed, and the progress that follows. */
export interface Decision {
  readonly progress: Progress;
  readonly changes: readonly Change[];
  readonly outputs: readonly OutputChange[];
}

interface NewJob {
  readonly key: ActionKey;
  readonly runs: [member: number, run: StepRun][];
}

/** A decision as it is being made. It leaves the progress that it began from as it was. */
export class Draft {
  readonly plan: Plan;
  readonly now: number;
  position: Position;
  readonly #members: MemberProgress[];
  readonly #changes: (Change & { readonly members: number[] })[] = [];
  /** Where each distinct change was last put, and where each member's last change is. */
  readonly #placeOfChange = new Map<string, number>();
  readonly #placeOfMember = new Map<number, number>();
  readonly #outputs: OutputChange[] = [];
  readonly #jobs = new Map<string, NewJob>();

  constructor(plan: Plan, { members, position }: Progress, now: number) {
    this.plan = plan;
    this.now = now;
    this.position = position;
    this.#members = [...members];
  }

  get members(): readonly MemberProgress[] {
    return this.#members;
  }

  member(index: number): MemberProgress {
    return this.#members[index] as MemberProgress;
  }

  run(member: number, key: ActionKey): StepRun | undefined {
    return runAt(this.member(member), key);
  }

  /** The positions of the steps of every stage that has this member. */
  stepsOf(member: number): number[] {
    return this.plan.runbook.stages.flatMap(({ steps }, i) =>
      membersOfStages(this.plan)[i]?.has(member) ? steps : [],
    );
  }

  setPhase(member: number, phase: Phase): void {
    this.#members[member] = { ...this.member(member), phase };
    this.#record(member, { phase });
  }

  setRun(member: number, { step, undo }: ActionKey, run: StepRun): void {
    this.#members[member] = withRun(this.member(member), { step, undo }, run);
    this.#record(member, { step, undo: undo || undefined, run });
  }

  setOutput(member: number, step: number, output: StepOutput): void {
    const change = { member, step, output };
    this.#members[member] = withOutput(this.member(member), change);
    this.#outputs.push(change);
  }

  /** Runs that are asked for with the same `call` share one job. */
  requestJob(member: number, key: ActionKey, run: StepRun, call: string): void {
    const name = JSON.stringify([key.step, key.undo, call]);
    const job = this.#jobs.get(name) ?? { key, runs: [] };
    this.#jobs.set(name, job);
    job.runs.push([member, run]);
    // The job gets its request id once all of its members are known.
    this.#members[member] = withRun(this.member(member), key, { ...run, request: "" });
  }

  finish(): Decision {
    for (const { key, runs } of this.#jobs.values()) {
      const attempts = runs.map(([member, { attempt, reboot }]) => [member, attempt, reboot]);
      const hash = createHash("sha256").update(JSON.stringify([key.step, Boolean(key.undo), attempts]));
      const request = hash.digest("base64url").slice(0, 16);
      for (const [member, run] of runs) this.setRun(member, key, { ...run, request, requestedAt: this.now });
    }
    const progress = { members: this.#members, position: this.position };
    return { progress, changes: this.#changes, outputs: this.#outputs };
  }

  /** Members with the same change share an entry, unless that would put one's changes out of order. */
  #record(member: number, change: { phase: Phase } | ({ run: StepRun } & ActionKey)): void {
    const text = JSON.stringify(change);
    let place = this.#placeOfChange.get(text) ?? -1;
    if (place <= (this.#placeOfMember.get(member) ?? -1)) {
      place = this.#changes.push({ ...change, members: [] }) - 1;
      this.#placeOfChange.set(text, place);
    }
    this.#changes[place]?.members.push(member);
    this.#placeOfMember.set(member, place);
  }
}

const memberSets = new WeakMap<Plan, ReadonlySet<number>[]>();

function membersOfStages(plan: Plan): ReadonlySet<number>[] {
  const sets = memberSets.get(plan) ?? plan.stages.map(({ members }) => new Set(members));
  memberSets.set(plan, sets);
  return sets;
}
