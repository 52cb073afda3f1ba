/** Thrown when a meter runs out. The code that set the budget catches it, and says which limit was passed. */
export class BudgetExceeded extends Error {}

/**
 * Counts work in steps, each about the cost of comparing one character. Work is counted and not timed,
 * so a busy machine or a pause for garbage collection never gets a target refused.
 */
export class Meter {
  left: number;

  constructor(budget: number) {
    this.left = budget;
  }

  spend(steps: number): void {
    this.left -= steps;
    if (this.left < 0) throw new BudgetExceeded();
  }
}

/** A compiled glob or regular expression. */
export type TextTest = (text: string, meter: Meter) => boolean;
