import type { CharacterTest, Folding } from "../characters.ts";
import type { PositionTest, Tree } from "./tree.ts";

/**
 * One step of a match, linked to what follows it. Registers hold numbers that backtracking restores:
 * a group has three (its start, its end, and the start of an attempt at it), and a loop has two (the
 * iterations it has taken, and where its latest optional iteration began).
 */
export type Step =
  | { op: "done" }
  | { op: "character"; test: CharacterTest; next: Step }
  | { op: "run"; test: CharacterTest; min: number; max: number; next: Step }
  | { op: "anchor"; test: PositionTest; next: Step }
  | { op: "fork"; next: Step; otherwise: Step }
  | { op: "open" | "close" | "enter" | "iteration"; register: number; next: Step }
  | { op: "loop"; register: number; min: number; max: number; lazy: boolean; body: Step; iteration: Step; next: Step }
  | { op: "reference"; register: number; folding: Folding; next: Step }
  | { op: "condition"; register: number; next: Step; otherwise: Step }
  | { op: "atomic"; body: Step; next: Step }
  | { op: "look"; back: number; negated: boolean; body: Step; next: Step };

export interface Program {
  readonly start: Step;
  readonly registers: number;
}

const done: Step = { op: "done" };

/** Counted repeats are never unrolled, so a program is no larger than its source. */
export function toProgram(root: Tree, groups: number): Program {
  const registerOf = (group: number) => 3 * (group - 1);
  let registers = 3 * groups;

  function link(tree: Tree, next: Step): Step {
    switch (tree.kind) {
      case "character":
        return { op: "character", test: tree.test, next };
      case "anchor":
        return { op: "anchor", test: tree.test, next };
      case "sequence":
        return tree.items.reduceRight((rest, item) => link(item, rest), next);
      case "choice":
        return tree.items
          .map((item) => link(item, next))
          .reduceRight((otherwise, first) => ({ op: "fork", next: first, otherwise }));
      case "capture": {
        const register = registerOf(tree.group);
        return { op: "open", register, next: link(tree.body, { op: "close", register, next }) };
      }
      case "reference":
        return { op: "reference", register: registerOf(tree.group), folding: tree.folding, next };
      case "condition": {
        const register = registerOf(tree.group);
        return { op: "condition", register, next: link(tree.yes, next), otherwise: link(tree.no, next) };
      }
      case "atomic":
        return { op: "atomic", body: link(tree.body, done), next };
      case "look":
        return { op: "look", back: tree.back, negated: tree.negated, body: link(tree.body, done), next };
      case "repeat": {
        const { min, max, lazy, body } = tree;
        if (body.kind === "character" && !lazy) return { op: "run", test: body.test, min, max, next };
        const register = registers;
        registers += 2;
        const loop: Step = { op: "loop", register, min, max, lazy, body: done, iteration: done, next };
        loop.body = link(body, loop);
        loop.iteration = { op: "iteration", register, next: loop.body };
        return { op: "enter", register, next: loop };
      }
    }
  }

  const start = link(root, done);
  return { start, registers };
}
