import { createHash } from "node:crypto";
import { excerpt, formatBytes } from "@muster/base";
import type { JobEvent, Result } from "@muster/client";
import { limits } from "@muster/protocol";
import { foldIds } from "@muster/text";
import { LineBuffer } from "./line-buffer.ts";
import { bodyOf, linesOf, type ResultText, textOf } from "./result-text.ts";
import { taskLinesOf } from "./task-text.ts";
import { paint, print, printJson, warn } from "./terminal.ts";

/** One way to show a job's events. */
export interface View {
  show(event: JobEvent): void;
  /** Prints whatever it has been holding back. */
  flush?(): void;
}

/** The short form of a result, if it has one. */
export type Summarise = (result: Result) => ResultText | undefined;

export const jsonView: View = {
  show: (event) => void (event.type === "result" && printJson(event.result)),
};

/** A block for each member, at once. */
export function blockView(summarise: Summarise): View {
  return {
    show(event) {
      if (event.type !== "result") return;
      const text = summarise(event.result) ?? textOf(event.result);
      print(`${paint("bold", event.result.agent)}: ${text.status}${bodyOf(text)}`);
    },
  };
}

/** One block for all the members that said the same. Results wait a moment for others like them. */
export class FoldedView implements View {
  static readonly quietMs = 400;
  static readonly longestWaitMs = 2000;
  readonly #pending = new Map<string, { readonly text: ResultText; readonly ids: string[]; readonly label: string }>();
  /** The members of each block that has been printed. */
  readonly #printed = new Map<string, string>();
  readonly #summarise: Summarise;
  readonly #labelOf: ((result: Result) => string) | undefined;
  #timers: NodeJS.Timeout[] = [];

  /** A label follows the members' names, and results with different labels are kept apart. */
  constructor(summarise: Summarise, labelOf?: (result: Result) => string) {
    this.#summarise = summarise;
    this.#labelOf = labelOf;
  }

  show(event: JobEvent): void {
    if (event.type !== "result") return;
    const { agent, startedAt: _, durationMs: __, ...said } = event.result;
    const summary = this.#summarise(event.result);
    const label = this.#labelOf ? ` ${this.#labelOf(event.result)}` : "";
    const key = createHash("sha256")
      .update(JSON.stringify([label, summary ?? said]))
      .digest("base64");
    const block = this.#pending.get(key) ?? { text: summary ?? textOf(event.result), ids: [], label };
    block.ids.push(agent);
    this.#pending.set(key, block);
    if (this.#timers[0]) this.#timers[0].refresh();
    else this.#timers = [FoldedView.quietMs, FoldedView.longestWaitMs].map((ms) => setTimeout(() => this.flush(), ms));
  }

  /** The largest group comes first, so that the odd one out is the last thing on the screen. */
  flush(): void {
    for (const timer of this.#timers.splice(0)) clearTimeout(timer);
    for (const [key, { text, ids, label }] of [...this.#pending].sort(([, a], [, b]) => b.ids.length - a.ids.length)) {
      const [names, body, earlier] = [foldIds(ids), bodyOf(text), this.#printed.get(key)];
      const heading = `${paint("bold", names)}${ids.length > 1 ? ` (${ids.length})` : ""}${label}: ${text.status}`;
      print(heading + (earlier && body ? paint("dim", `, with the same output as ${excerpt(earlier, 60)}`) : body));
      this.#printed.set(key, earlier ?? names);
    }
    this.#pending.clear();
  }
}

/** Output line by line as it is written, each after its member's id. */
export class FollowView implements View {
  readonly #unfinished = new LineBuffer();
  readonly #summarise: Summarise;

  constructor(summarise: Summarise) {
    this.#summarise = summarise;
  }

  show(event: JobEvent): void {
    if (event.type === "output") {
      const prefix = prefixOf(event.agent, event.stream);
      printLines(prefix, linesOf(this.#unfinished.add(prefix, event.data)));
      if (event.truncated) this.#sayTruncated(event);
    } else if (event.type === "task") {
      printLines(prefixOf(event.agent, "stdout"), taskLinesOf([event.task]));
    } else if (event.type === "result") {
      const { agent } = event.result;
      for (const stream of ["stdout", "stderr"] as const) this.#finish(prefixOf(agent, stream));
      const { status, value, valueErrors } = this.#summarise(event.result) ?? textOf(withoutOutput(event.result));
      printLines(prefixOf(agent, "stdout"), value);
      printLines(prefixOf(agent, "stderr"), valueErrors);
      print(`${paint("bold", agent)}: ${status}`);
    }
  }

  flush(): void {
    for (const prefix of this.#unfinished.streams) this.#finish(prefix);
  }

  #sayTruncated({ agent, stream, truncated }: JobEvent & { type: "output" }): void {
    this.#finish(prefixOf(agent, stream));
    const cause =
      truncated === "no_room"
        ? "the mesh has no room for more of its output"
        : `its ${stream} has reached the limit of ${formatBytes(limits.runOutputBytes)}`;
    warn(`${agent}: ${cause}, so the rest is dropped; the run goes on`);
  }

  #finish(prefix: string): void {
    printLines(prefix, linesOf(this.#unfinished.finish(prefix)));
  }
}

function withoutOutput(result: Result): Result {
  return { ...result, stdout: "", stderr: "" };
}

function prefixOf(agent: string, stream: "stdout" | "stderr"): string {
  return stream === "stdout" ? paint("cyan", `${agent} |`) : paint("yellow", `${agent} !`);
}

function printLines(prefix: string, lines: readonly string[]): void {
  if (lines.length > 0) print(lines.map((line) => `${prefix} ${line}`).join("\n"));
}
