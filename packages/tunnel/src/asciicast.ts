import type { TerminalSize } from "@muster/protocol";

/** Something to show, `delayMs` after the event before it. */
export type Replayed = { readonly delayMs: number } & (
  | { readonly output: string }
  | { readonly size: TerminalSize }
  | { readonly marker: string }
);

/**
 * Reads a recording as ReadRecording gives it, in pieces of whole lines. The first event is the terminal's size. No
 * delay is longer than `maxPauseMs`.
 */
export async function* readAsciicast(pieces: AsyncIterable<string>, maxPauseMs: number): AsyncGenerator<Replayed> {
  let lastSeconds = 0;
  for await (const piece of pieces) {
    for (const line of piece.split("\n").filter(Boolean)) {
      const entry: [seconds: number, code: string, text: string] | { width: number; height: number } = JSON.parse(line);
      if (!Array.isArray(entry)) {
        yield { delayMs: 0, size: { columns: entry.width, rows: entry.height } };
        continue;
      }
      const [seconds, code, text] = entry;
      const delayMs = Math.min(1000 * (seconds - lastSeconds), maxPauseMs);
      lastSeconds = seconds;
      if (code === "o") yield { delayMs, output: text };
      if (code === "m") yield { delayMs, marker: text };
      if (code !== "r") continue;
      const [columns = 0, rows = 0] = text.split("x").map(Number);
      yield { delayMs, size: { columns, rows } };
    }
  }
}
