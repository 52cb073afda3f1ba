import type { Amount, Stage } from "../runbook.ts";
import type { Draft } from "./draft.ts";
import type { StageMembers } from "./plan.ts";
import { hasPassed, isActive, isLost } from "./progress.ts";

/** The rollout of the stage that an execution is in. A member has a place from its first step to its last undo. */
export class StageRollout {
  readonly #draft: Draft;
  readonly #stage: Stage;
  readonly #members: readonly number[];
  readonly #canaries: readonly number[];

  constructor(draft: Draft) {
    const { plan, position } = draft;
    const { members, canaries } = plan.stages[position.stage] as StageMembers;
    this.#draft = draft;
    this.#stage = plan.runbook.stages[position.stage] as Stage;
    this.#members = members;
    this.#canaries = members.slice(0, canaries);
  }

  /** After a cancellation, members of earlier stages may be among them, to undo their steps. */
  get active(): number[] {
    return this.#draft.members.flatMap((progress, member) => (isActive(progress) ? member : []));
  }

  /** Those that wait for a stage, and have finished steps in an earlier one. No more of them than the window takes. */
  admitToUndo(): number[] {
    const [width = Number.POSITIVE_INFINITY] = this.#widths;
    const partWay = this.#draft.members.flatMap(({ phase, steps }, member) =>
      phase === "waiting" && Object.values(steps).some(({ status }) => status === "succeeded") ? member : [],
    );
    return partWay.slice(0, Math.max(0, width - this.active.length));
  }

  /** Those whose turn is still to come, in order. */
  get queued(): number[] {
    return this.#members.filter((member) => this.#draft.member(member).phase === "waiting" && !this.#hasPassed(member));
  }

  /** Whether it has had too many failures to go on, in this stage or in any later one. */
  get hasFailed(): boolean {
    const hasFailed = (member: number): boolean => ["undoing", "failed"].includes(this.#draft.member(member).phase);
    return this.#draft.position.failures > this.#allowedFailures || this.#canaries.some(hasFailed);
  }

  /** Has a member that has just ended keep its place for the rollout's `wait`. */
  rest(): void {
    const { position, now } = this.#draft;
    const waitMs = this.#stage.rollout?.waitMs;
    if (waitMs) this.#draft.position = { ...position, resting: [...position.resting, now + waitMs] };
  }

  /** Returns the members whose turn has come. */
  admit(): number[] {
    const draft = this.#draft;
    const { active, queued } = this;
    const resting = draft.position.resting.filter((until) => until > draft.now);
    draft.position = { ...draft.position, resting };
    // A lost step may have failed, so the rollout waits for the truth if that would be one failure too many.
    const lost = active.filter((member) => isLost(draft.member(member))).length;
    if (queued.length === 0 || draft.position.failures + lost > this.#allowedFailures) return [];

    const widths = this.#widths;
    const [first = Number.POSITIVE_INFINITY] = widths;
    const taken = active.length + resting.length;
    const window = (members: number[]): number[] => members.slice(0, Math.max(0, first - taken));
    const owed = new Set(this.#canaries.filter((member) => !this.#hasPassed(member)));
    if (owed.size > 0) return window(queued.filter((member) => owed.has(member)));

    let { batches, room } = draft.position;
    const followsCanaries = batches === 0 && this.#canaries.length > 0;
    if (followsCanaries && taken > 0) return [];
    if (widths.length <= 1) {
      draft.position = { ...draft.position, batches: 1 };
      return window(queued);
    }
    if (room === 0 && taken === 0) [room, batches] = [widths[Math.min(batches, widths.length - 1)] ?? 1, batches + 1];
    const admitted = queued.slice(0, room);
    draft.position = { ...draft.position, batches, room: room - admitted.length };
    return admitted;
  }

  get #widths(): number[] {
    return this.#stage.rollout?.batch.map((width) => this.#count(width, Math.ceil)) ?? [];
  }

  get #allowedFailures(): number {
    const { rollout } = this.#stage;
    return rollout ? this.#count(rollout.maxFailures, Math.floor) : 0;
  }

  #count({ value, isPercent }: Amount, round: (count: number) => number): number {
    return isPercent ? round((this.#members.length * value) / 100) : value;
  }

  #hasPassed(member: number): boolean {
    return this.#stage.steps.every((step) => hasPassed(this.#draft.run(member, { step })));
  }
}
