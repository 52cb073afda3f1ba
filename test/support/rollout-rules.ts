import { expect } from "vitest";

export interface RolloutPlan {
  /** None is everyone at once, one is a window, and more are stages. */
  readonly widths: readonly number[];
  /** The first so many members. */
  readonly canaries: number;
  readonly waits: boolean;
  readonly maxFailures: number;
}

const isUnderWay = (status?: string): boolean => status === "sent" || status === "running";

/** What the manual says of a rollout, checked from outside after each change to its runs. */
export class RolloutRules {
  /** The kinds of moment at which a run was sent, so that a test can show that it met them all. */
  readonly situations = new Set<string>();
  readonly #plan: RolloutPlan;
  readonly #canaries: readonly string[];
  readonly #failed = new Set<string>();
  readonly #resting = new Set<string>();
  #before = new Map<string, string>();
  #hasBadCanary = false;
  #paused = false;
  #cause: string | undefined;
  #stages = 0;
  #unsent = 0;

  constructor(plan: RolloutPlan, uids: readonly string[]) {
    this.#plan = plan;
    this.#canaries = uids.slice(0, plan.canaries);
  }

  setPaused(paused: boolean): void {
    if (this.#paused && !paused) this.#cause = "after a pause";
    this.#paused = paused;
  }

  endWaits(): void {
    if (this.#resting.size > 0) this.#cause = "after a wait";
    this.#resting.clear();
  }

  observe(runs: readonly { uid: string; status: string }[]): void {
    const now = new Map(runs.map(({ uid, status }) => [uid, status]));
    const hadBadCanary = this.#hasBadCanary;
    for (const [uid, status] of now) {
      if (this.#plan.waits && isUnderWay(this.#before.get(uid)) && !isUnderWay(status)) this.#resting.add(uid);
      if (["failed", "timed_out", "lost"].includes(status)) this.#failed.add(uid);
      const isGood = ["queued", "held", "sent", "running", "succeeded"].includes(status);
      this.#hasBadCanary ||= this.#canaries.includes(uid) && !isGood;
    }
    const underWay = [...now.keys()].filter((uid) => isUnderWay(now.get(uid)));
    const sent = underWay.filter((uid) => !isUnderWay(this.#before.get(uid)));
    if (sent.length > 0) {
      expect(this.#paused, "sent while paused").toBe(false);
      expect(hadBadCanary, "sent after a canary did not succeed").toBe(false);
      expect(this.#failed.size, "sent after too many failures").toBeLessThanOrEqual(this.#plan.maxFailures);
      this.#checkRoom(sent, [...underWay.filter((uid) => !sent.includes(uid)), ...this.#resting], now);
      if (this.#cause) this.situations.add(this.#cause);
    }
    [this.#before, this.#cause] = [now, undefined];
  }

  /** `others` are the runs that still take a place. */
  #checkRoom(sent: readonly string[], others: readonly string[], now: ReadonlyMap<string, string>): void {
    const { widths } = this.#plan;
    const areCanaries = sent.every((uid) => this.#canaries.includes(uid));
    if (!areCanaries && this.#canaries.length > 0) {
      for (const uid of this.#canaries) expect([now.get(uid), others.includes(uid)]).toEqual(["succeeded", false]);
      this.situations.add("after the canaries");
    }
    if (areCanaries || widths.length < 2) {
      expect(sent.length + others.length, "the window").toBeLessThanOrEqual(widths[0] ?? now.size);
      return;
    }
    if (this.#unsent === 0) {
      expect(others, "the stage before has not finished").toEqual([]);
      if (this.#stages > 0) this.situations.add("a later stage");
      this.#unsent = widths[Math.min(this.#stages++, widths.length - 1)];
    }
    this.#unsent -= sent.length;
    expect(this.#unsent, "the stage's width").toBeGreaterThanOrEqual(0);
    if (this.#unsent > 0) expect([...now.values()], "a stage that is not filled").not.toContain("queued");
  }
}
