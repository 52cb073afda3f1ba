import type { ExecutionPlan, StepState } from "@muster/client";
import { type CellWord, cellWordOf, foldIds, type StepCell } from "@muster/text";
import { paint } from "./terminal.ts";
import { cutToWidth } from "./text-width.ts";

type Word = CellWord | "absent";

/** A word of at most seven letters, a sign for a terminal that is too narrow for those, and a colour. */
const looks = {
  absent: ["", " ", "dim"],
  queued: [".", ".", "dim"],
  held: [".", ".", "dim"],
  sent: ["running", ">", "cyan"],
  running: ["running", ">", "cyan"],
  retrying: ["retry", ">", "cyan"],
  succeeded: ["ok", "+", "green"],
  changed: ["changed", "~", "yellow"],
  skipped: ["skipped", "-", "dim"],
  failed: ["failed", "x", "red"],
  timed_out: ["timeout", "x", "red"],
  unreachable: ["away", "x", "red"],
  cancelled: ["stopped", "x", "yellow"],
  lost: ["lost", "?", "magenta"],
  undoing: ["undoing", "<", "cyan"],
  undone: ["undone", "u", "yellow"],
  undo_failed: ["stuck", "X", "red"],
} as const satisfies Record<Word, readonly [string, string, string]>;

const namesWidth = 32;
const gap = "  ";

/** An execution as members by steps. Members that stand alike share a row, so thousands fit on a screen. */
export class StepGrid {
  readonly #steps: string[];
  readonly #members = new Map<string, Map<string, StepCell<StepState>>>();

  constructor({ stages }: ExecutionPlan) {
    this.#steps = stages.flatMap(({ steps }) => steps.map(({ id }) => id));
    for (const { members, steps } of stages) {
      for (const member of members) {
        const cells = this.#members.get(member) ?? new Map();
        this.#members.set(member, cells);
        for (const { id } of steps) cells.set(id, {});
      }
    }
  }

  set(state: StepState): void {
    const cell = this.#members.get(state.agent)?.get(state.step);
    if (cell) cell[state.undo ? "undo" : "step"] = state;
  }

  lines(width = Number.POSITIVE_INFINITY, height = Number.POSITIVE_INFINITY): string[] {
    const groups = new Map<string, { words: Word[]; ids: string[] }>();
    for (const [id, cells] of this.#members) {
      const words = this.#steps.map((step) => wordOf(cells.get(step)));
      const group = groups.get(words.join()) ?? { words, ids: [] };
      groups.set(words.join(), group);
      group.ids.push(id);
    }
    const shown = [...groups.values()].slice(0, groups.size < height ? undefined : Math.max(0, height - 2));
    const names = shown.map(({ ids }) => {
      const count = ids.length > 1 ? ` (${ids.length})` : "";
      return (Number.isFinite(width) ? cutToWidth(foldIds(ids), namesWidth - count.length) : foldIds(ids)) + count;
    });
    const first = Math.min(Math.max("MEMBER".length, ...names.map(({ length }) => length)), 2 * namesWidth);
    const widths = this.#steps.map(({ length }) => Math.max(length, "running".length));
    const isWide = widths.reduce((sum, each) => sum + each + gap.length, first) < width;
    // In the narrow form, steps past the edge are left out.
    const room = isWide ? undefined : Math.max(0, width - first - gap.length - 1);
    const cellsOf = (words: readonly Word[]): string =>
      words
        .slice(0, room)
        .map((word) => looks[word])
        .map(([text, sign, colour], i) =>
          paint(colour, isWide ? text.padEnd(i < words.length - 1 ? (widths[i] ?? 0) : 0) : sign),
        )
        .join(isWide ? gap : "");
    const heading = isWide ? this.#steps.map((id, i) => id.padEnd(widths[i] ?? 0)).join(gap) : "STEPS";
    const hidden = this.#members.size - shown.reduce((sum, { ids }) => sum + ids.length, 0);
    return [
      paint("bold", `${"MEMBER".padEnd(first)}${gap}${heading}`.trimEnd()),
      ...shown.map(({ words }, i) => `${names[i]?.padEnd(first)}${gap}${cellsOf(words)}`.trimEnd()),
      ...(hidden > 0 ? [`and ${hidden} more`] : []),
    ];
  }
}

/** A member has no cell for the steps of a stage that it is not in. */
const wordOf = (cell: StepCell | undefined): Word => (cell ? cellWordOf(cell) : "absent");
