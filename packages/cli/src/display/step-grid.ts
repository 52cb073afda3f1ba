import type { ExecutionPlan, StepState } from "@muster/client";
import { foldIds } from "@muster/text";
import { paint } from "./terminal.ts";
import { cutToWidth } from "./text-width.ts";

const colours = {
  ok: "green",
  changed: "yellow",
  running: "cyan",
  retry: "cyan",
  failed: "red",
  timeout: "red",
  away: "red",
  lost: "magenta",
  stopped: "yellow",
  undoing: "cyan",
  undone: "yellow",
  stuck: "red",
  skipped: "dim",
  ".": "dim",
  "": "dim",
} as const;

type Word = keyof typeof colours;

const statusWords: Record<StepState["status"], Word> = {
  queued: ".",
  running: "running",
  succeeded: "ok",
  failed: "failed",
  timed_out: "timeout",
  cancelled: "stopped",
  unreachable: "away",
  skipped: "skipped",
  lost: "lost",
};

/** For a terminal that is too narrow for the words. */
const letters: Partial<Record<Word, string>> = {
  ok: "+",
  changed: "~",
  running: ">",
  retry: ">",
  skipped: "-",
  undoing: "<",
  undone: "u",
  lost: "?",
  ".": ".",
};

const namesWidth = 32;
const gap = "  ";

/** An execution as members by steps. Members that stand alike share a row, so thousands fit on a screen. */
export class StepGrid {
  readonly #steps: string[];
  readonly #members = new Map<string, Map<string, { step?: StepState; undo?: StepState }>>();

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
        .map((word, i) =>
          paint(colours[word], isWide ? word.padEnd(i < words.length - 1 ? (widths[i] ?? 0) : 0) : letterOf(word)),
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

const letterOf = (word: Word): string => (word === "" ? " " : (letters[word] ?? "x"));

/** A member has no cell for the steps of a stage that it is not in. */
function wordOf(cell: { step?: StepState; undo?: StepState } | undefined): Word {
  if (cell === undefined) return "";
  const { step, undo } = cell;
  if (undo && undo.status !== "queued" && undo.status !== "skipped") {
    if (undo.status === "running" || undo.retrying) return "undoing";
    return undo.status === "succeeded" ? "undone" : undo.status === "lost" ? "lost" : "stuck";
  }
  if (step?.retrying) return "retry";
  return step?.status === "succeeded" && step.changed ? "changed" : statusWords[step?.status ?? "queued"];
}
