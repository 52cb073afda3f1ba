import { codeAt, fold, stepBack, unitsOf } from "../characters.ts";
import type { Meter } from "../meter.ts";
import type { Program, Step } from "./program.ts";

/** An alternative that has not been tried: `step` at `at`, and then at each earlier position down to `floor`. */
interface BacktrackPoint {
  readonly step: Step;
  at: number;
  readonly floor: number;
  readonly undoLength: number;
  readonly older: BacktrackPoint | undefined;
}

const unset = -1;
const failed = -1;
/** Whatever is kept for backtracking costs extra, so that the meter bounds memory as well as time. */
const choiceSteps = 8;
const undoSteps = 3;

/** One backtracking match of a program against a text, with every step charged to a meter. */
export class Machine {
  private readonly text: string;
  private readonly meter: Meter;
  private readonly registers: number[];
  /** Pairs of an earlier value and its register. */
  private readonly undo: number[] = [];
  private choices: BacktrackPoint | undefined;
  private at = 0;

  constructor(program: Program, text: string, meter: Meter) {
    meter.spend(choiceSteps + program.registers);
    this.text = text;
    this.meter = meter;
    this.registers = new Array<number>(program.registers).fill(unset);
  }

  /**
   * Returns where the first match from `from` ends, or -1. Its other alternatives are dropped, as atomic groups need.
   */
  run(start: Step, from: number): number {
    const { choices, at } = this;
    const undoLength = this.undo.length;
    this.choices = undefined;
    this.at = from;
    let step: Step | undefined = start;
    while (step && step.op !== "done") {
      this.meter.spend(2);
      step = this.execute(step) ?? this.backtrack();
    }
    if (!step) this.restore(undoLength);
    const end = step ? this.at : failed;
    this.choices = choices;
    this.at = at;
    return end;
  }

  /** Executes one step. Returns the next step, or undefined if this alternative fails. */
  private execute(step: Exclude<Step, { op: "done" }>): Step | undefined {
    switch (step.op) {
      case "character":
        return this.advance(step) ? step.next : undefined;
      case "run":
        return this.executeRun(step);
      case "anchor":
        return step.test(this.text, this.at, this.meter) ? step.next : undefined;
      case "fork":
        this.pushBacktrackPoint(step.otherwise);
        return step.next;
      case "open":
        this.set(step.register + 2, this.at);
        return step.next;
      case "close":
        this.set(step.register, this.get(step.register + 2));
        this.set(step.register + 1, this.at);
        return step.next;
      case "enter":
        this.set(step.register, 0);
        this.set(step.register + 1, unset);
        return step.next;
      case "iteration":
        this.set(step.register, this.get(step.register) + 1);
        this.set(step.register + 1, this.at);
        return step.next;
      case "loop":
        return this.executeLoop(step);
      case "reference":
        return this.executeReference(step);
      case "condition":
        return this.get(step.register) === unset ? step.otherwise : step.next;
      case "atomic":
        this.at = this.run(step.body, this.at);
        return this.at === failed ? undefined : step.next;
      case "look":
        return this.executeLook(step);
    }
  }

  private advance({ test }: Step & { op: "character" | "run" }): boolean {
    if (this.at >= this.text.length) return false;
    const code = codeAt(this.text, this.at);
    if (!test(code, this.meter)) return false;
    this.at += unitsOf(code);
    return true;
  }

  /** A greedy repeat of one character needs only one choice, however long it runs. */
  private executeRun(step: Step & { op: "run" }): Step | undefined {
    let count = 0;
    let floor = this.at;
    while (count < step.max && this.advance(step)) {
      this.meter.spend(1);
      if (++count === step.min) floor = this.at;
    }
    if (count > step.min) this.pushBacktrackPoint(step.next, stepBack(this.text, this.at), floor);
    return count < step.min ? undefined : step.next;
  }

  private executeLoop(step: Step & { op: "loop" }): Step {
    const iterations = this.get(step.register);
    if (iterations < step.min) {
      this.set(step.register, iterations + 1);
      return step.body;
    }
    // After an iteration that matched nothing, every further iteration would do the same.
    if (iterations >= step.max || this.get(step.register + 1) === this.at) return step.next;
    this.pushBacktrackPoint(step.lazy ? step.iteration : step.next);
    return step.lazy ? step.next : step.iteration;
  }

  private executeReference(step: Step & { op: "reference" }): Step | undefined {
    const { text, meter } = this;
    let from = this.get(step.register);
    if (from === unset) return undefined;
    while (from < this.get(step.register + 1)) {
      meter.spend(2);
      if (this.at >= text.length) return undefined;
      const wanted = codeAt(text, from);
      const found = codeAt(text, this.at);
      if (fold(wanted, step.folding, meter) !== fold(found, step.folding, meter)) return undefined;
      from += unitsOf(wanted);
      this.at += unitsOf(found);
    }
    return step.next;
  }

  private executeLook(step: Step & { op: "look" }): Step | undefined {
    let from = this.at;
    for (let count = 0; count < step.back && from >= 0; count++) {
      this.meter.spend(1);
      from = stepBack(this.text, from);
    }
    const found = from >= 0 && this.run(step.body, from) !== failed;
    return found === step.negated ? undefined : step.next;
  }

  private pushBacktrackPoint(step: Step, at = this.at, floor = at): void {
    this.meter.spend(choiceSteps);
    this.choices = { step, at, floor, undoLength: this.undo.length, older: this.choices };
  }

  private backtrack(): Step | undefined {
    const choice = this.choices;
    if (!choice) return undefined;
    this.restore(choice.undoLength);
    this.at = choice.at;
    if (choice.at > choice.floor) choice.at = stepBack(this.text, choice.at);
    else this.choices = choice.older;
    return choice.step;
  }

  private get(register: number): number {
    return this.registers[register] ?? unset;
  }

  private set(register: number, value: number): void {
    this.meter.spend(undoSteps);
    this.undo.push(this.get(register), register);
    this.registers[register] = value;
  }

  private restore(undoLength: number): void {
    while (this.undo.length > undoLength) {
      const register = this.undo.pop() ?? 0;
      this.registers[register] = this.undo.pop() ?? unset;
    }
  }
}
