import { createHash } from "node:crypto";
import { StringDecoder } from "node:string_decoder";
import { excerpt } from "@muster/base";
import type { JobEvent, Result } from "@muster/client";
import { foldIds } from "./fold-ids.ts";
import { bodyOf, linesOf, statusTextOf, valueLinesOf } from "./result-text.ts";
import { paint, print, printJson } from "./terminal.ts";

/** One way to show a job's events. */
export interface View {
  show(event: JobEvent): void;
  /** Prints whatever it has been holding back. */
  flush?(): void;
}

export const jsonView: View = {
  show: (event) => void (event.type === "result" && printJson(event.result)),
};

/** A block for each member, at once. */
export const blockView: View = {
  show(event) {
    if (event.type !== "result") return;
    print(`${paint("bold", event.result.agent)}: ${statusTextOf(event.result)}${bodyOf(event.result)}`);
  },
};

/** One block for all the members that said the same. Results wait a moment for others like them. */
export class FoldedView implements View {
  static readonly quietMs = 400;
  static readonly longestWaitMs = 2000;
  readonly #pending = new Map<string, { readonly result: Result; readonly ids: string[] }>();
  /** The members of each block that has been printed. */
  readonly #printed = new Map<string, string>();
  #timers: NodeJS.Timeout[] = [];

  show(event: JobEvent): void {
    if (event.type !== "result") return;
    const { agent, startedAt: _, durationMs: __, ...said } = event.result;
    const key = createHash("sha256").update(JSON.stringify(said)).digest("base64");
    const block = this.#pending.get(key) ?? { result: event.result, ids: [] };
    block.ids.push(agent);
    this.#pending.set(key, block);
    if (this.#timers[0]) this.#timers[0].refresh();
    else this.#timers = [FoldedView.quietMs, FoldedView.longestWaitMs].map((ms) => setTimeout(() => this.flush(), ms));
  }

  /** The largest group comes first, so that the odd one out is the last thing on the screen. */
  flush(): void {
    for (const timer of this.#timers.splice(0)) clearTimeout(timer);
    for (const [key, { result, ids }] of [...this.#pending].sort(([, a], [, b]) => b.ids.length - a.ids.length)) {
      const [names, body, earlier] = [foldIds(ids), bodyOf(result), this.#printed.get(key)];
      const heading = `${paint("bold", names)}${ids.length > 1 ? ` (${ids.length})` : ""}: ${statusTextOf(result)}`;
      print(heading + (earlier && body ? paint("dim", `, with the same output as ${excerpt(earlier, 60)}`) : body));
      this.#printed.set(key, earlier ?? names);
    }
    this.#pending.clear();
  }
}

/** Output line by line as it is written, each after its member's id. */
export class FollowView implements View {
  /** A line that never ends is shown in pieces of about this length. */
  static readonly longestLine = 64 * 1024;
  readonly #unfinished = new Map<string, { readonly decoder: StringDecoder; text: string }>();

  show(event: JobEvent): void {
    if (event.type === "output") {
      const prefix = prefixOf(event.agent, event.stream);
      const rest = this.#unfinished.get(prefix) ?? { decoder: new StringDecoder(), text: "" };
      const text = rest.text + rest.decoder.write(event.data);
      const end = text.lastIndexOf("\n") + 1 || (text.length > FollowView.longestLine ? text.length : 0);
      printLines(prefix, linesOf(text.slice(0, end)));
      rest.text = text.slice(end);
      this.#unfinished.set(prefix, rest);
    } else if (event.type === "result") {
      const { agent } = event.result;
      for (const stream of ["stdout", "stderr"] as const) this.#finish(prefixOf(agent, stream));
      printLines(prefixOf(agent, "stdout"), valueLinesOf(event.result));
      print(`${paint("bold", agent)}: ${statusTextOf(event.result)}`);
    }
  }

  flush(): void {
    for (const prefix of this.#unfinished.keys()) this.#finish(prefix);
  }

  #finish(prefix: string): void {
    const rest = this.#unfinished.get(prefix);
    if (rest) printLines(prefix, linesOf(rest.text + rest.decoder.end()));
    this.#unfinished.delete(prefix);
  }
}

function prefixOf(agent: string, stream: "stdout" | "stderr"): string {
  return stream === "stdout" ? paint("cyan", `${agent} |`) : paint("yellow", `${agent} !`);
}

function printLines(prefix: string, lines: readonly string[]): void {
  if (lines.length > 0) print(lines.map((line) => `${prefix} ${line}`).join("\n"));
}
