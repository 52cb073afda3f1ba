import { spawn } from "@lydell/node-pty";
import headless from "@xterm/headless";
import { onTestFinished } from "vitest";
import { until } from "./process.ts";

/** A shell script on a real terminal, and what a terminal emulator makes of its output. */
export class Screen {
  readonly emulator = new headless.Terminal({ cols: 80, rows: 24, allowProposedApi: true });
  /** All that was written to it. */
  raw = "";
  readonly #pty;

  constructor(script: string, env: NodeJS.ProcessEnv) {
    // It waits at its end, since node-pty can lose the last output of a process that exits.
    this.#pty = spawn("/bin/sh", ["-c", `${script}\nexec sleep 600`], { name: "xterm", cols: 80, rows: 24, env });
    this.#pty.onData((text) => {
      this.raw += text;
      this.emulator.write(text);
    });
    this.emulator.onData((answer) => this.#pty.write(answer));
    onTestFinished(() => this.#pty.kill());
  }

  get text(): string {
    const { active } = this.emulator.buffer;
    return Array.from({ length: this.emulator.rows }, (_, row) =>
      active.getLine(active.baseY + row).translateToString(true),
    ).join("\n");
  }

  type(keys: string): void {
    this.#pty.write(keys);
  }

  resize(columns: number, rows: number): void {
    this.emulator.resize(columns, rows);
    this.#pty.resize(columns, rows);
  }

  async shows(pattern: RegExp): Promise<RegExpExecArray> {
    return until(`${pattern}`, () => pattern.exec(this.text), 20_000).catch(() => {
      throw new Error(`the screen never showed ${pattern}:\n${this.text}`);
    });
  }
}
