import { codeAt, fold, stepBack, unitsOf } from "../characters.ts";
import type { Meter } from "../meter.ts";
import type { Program, Step } from "./program.ts";

/** A way not yet tried: `step` at `at`, and then at each earlier place down to `floor`. */
interface Choice {
  readonly step: Step;
  at: number;
  readonly floor: number;
  readonly undoLength: number;
  readonly older: Choice | undefined;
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
  private choices: Choice | undefined;
  private at = 0;

  constructor(program: Program, text: string, meter: Meter) {
    meter.spend(choiceSteps + program.registers);
    this.text = text;
    this.meter = meter;
    this.registers = new Array<number>(program.registers).fill(unset);
  }

  /** Where the first match from `from` ends, or -1. Its other choices are dropped, as atomic groups need. */
  run(start: Step, from: number): number {
    const { choices, at } = this;
    const undoLength = this.undo.length;
    this.choices = undefined;
    this.at = from;
    let step: Step | undefined = start;
    while (step && step.op !== "done") {
      this.meter.spend(2);
      step = this.take(step) ?? this.backtrack();
    }
    if (!step) this.restore(undoLength);
    const end = step ? this.at : failed;
    this.choices = choices;
    this.at = at;
    return end;
  }

  /** Takes one step and gives the next, or undefined if this way fails. */
  private take(step: Exclude<Step, { op: "done" }>): Step | undefined {
    switch (step.op) {
      case "character":
        return this.advance(step) ? step.next : undefined;
      case "run":
        return this.takeRun(step);
      case "anchor":
        return step.test(this.text, this.at, this.meter) ? step.next : undefined;
      case "fork":
        this.offer(step.otherwise);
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
      case "turn":
        this.set(step.register, this.get(step.register) + 1);
        this.set(step.register + 1, this.at);
        return step.next;
      case "loop":
        return this.takeLoop(step);
      case "reference":
        return this.takeReference(step);
      case "condition":
        return this.get(step.register) === unset ? step.otherwise : step.next;
      case "atomic":
        this.at = this.run(step.body, this.at);
        return this.at === failed ? undefined : step.next;
      case "look":
        return this.takeLook(step);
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
  private takeRun(step: Step & { op: "run" }): Step | undefined {
    let count = 0;
    let floor = this.at;
    while (count < step.max && this.advance(step)) {
      this.meter.spend(1);
      if (++count === step.min) floor = this.at;
    }
    if (count > step.min) this.offer(step.next, stepBack(this.text, this.at), floor);
    return count < step.min ? undefined : step.next;
  }

  private takeLoop(step: Step & { op: "loop" }): Step {
    const turns = this.get(step.register);
    if (turns < step.min) {
      this.set(step.register, turns + 1);
      return step.body;
    }
    // After a turn that matched nothing, another would do the same for ever.
    if (turns >= step.max || this.get(step.register + 1) === this.at) return step.next;
    this.offer(step.lazy ? step.turn : step.next);
    return step.lazy ? step.next : step.turn;
  }

  private takeReference(step: Step & { op: "reference" }): Step | undefined {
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

  private takeLook(step: Step & { op: "look" }): Step | undefined {
    let from = this.at;
    for (let count = 0; count < step.back && from >= 0; count++) {
      this.meter.spend(1);
      from = stepBack(this.text, from);
    }
    const found = from >= 0 && this.run(step.body, from) !== failed;
    return found === step.negated ? undefined : step.next;
  }

  private offer(step: Step, at = this.at, floor = at): void {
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
