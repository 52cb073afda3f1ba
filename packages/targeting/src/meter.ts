/** Thrown when a meter runs out. Whoever set the allowance knows what to blame. */
export class Exhausted extends Error {}

/**
 * Counts work in steps, each about the cost of comparing one character. Work is counted and not timed,
 * so a busy machine or a pause for garbage collection never gets a target refused.
 */
export class Meter {
  left: number;

  constructor(allowance: number) {
    this.left = allowance;
  }

  spend(steps: number): void {
    this.left -= steps;
    if (this.left < 0) throw new Exhausted();
  }
}

/** A compiled glob or regular expression. */
export type TextTest = (text: string, meter: Meter) => boolean;
