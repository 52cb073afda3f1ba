import { sleep } from "@muster/base";
import { plainLine } from "@muster/text";
import { readAsciicast } from "@muster/tunnel";
import { printed, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { stopSignal } from "../signals.ts";
import { terminalSize } from "./attach.ts";
import { DrawingFilter } from "./drawing-filter.ts";
import { LocalTerminal } from "./local-terminal.ts";

export interface PlayOptions {
  readonly speed: number;
  readonly maxPauseMs: number;
}

/** Shows a recording at its own pace on a terminal, and all at once anywhere else. */
export async function play(recording: AsyncIterable<string>, { speed, maxPauseMs }: PlayOptions): Promise<void> {
  const { isTTY } = process.stdout;
  const filter = new DrawingFilter();
  let terminal: LocalTerminal | undefined;
  let needed = terminalSize();
  // Exiting restores the terminal.
  stopSignal().addEventListener("abort", () => process.exit(exitCodes.interrupted));
  try {
    let dueAt = performance.now();
    for await (const event of readAsciicast(recording, maxPauseMs)) {
      terminal ??= new LocalTerminal({ isRaw: false });
      dueAt += event.delayMs / speed;
      if (isTTY && dueAt > performance.now()) await sleep(dueAt - performance.now());
      if ("size" in event) {
        needed = {
          columns: Math.max(needed.columns, event.size.columns),
          rows: Math.max(needed.rows, event.size.rows),
        };
        continue;
      }
      const text = "marker" in event ? `\r\n[muster: ${plainLine(event.marker)}]\r\n` : filter.filter(event.output);
      terminal.observe(text);
      process.stdout.write(text);
      await printed();
    }
  } finally {
    terminal?.restore({ resetsModes: true });
  }
  const { columns, rows } = terminalSize();
  if (isTTY && (needed.columns > columns || needed.rows > rows)) {
    warn(`to see it as it was, make this terminal ${needed.columns} by ${needed.rows}`);
  }
}
