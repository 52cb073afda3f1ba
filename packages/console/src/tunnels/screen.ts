// The build makes a file of its own of this one, which is fetched only when a terminal is drawn.

import type { TerminalSize } from "@muster/protocol";
import { FitAddon } from "@xterm/addon-fit";
import { type ITheme, Terminal } from "@xterm/xterm";
import { openUnderPolicy } from "./strict-styles.ts";

export interface ScreenOptions {
  readonly nonce: string;
  /** What a screen reader calls it. */
  readonly label: string;
}

const font = { fontFamily: '"JetBrains Mono", ui-monospace, monospace', fontSize: 13 };

/** Dark in both of the console's themes, since most programs choose their colours for a dark terminal. */
const theme: ITheme = {
  background: "#0f1116",
  foreground: "#e4e6eb",
  cursor: "#a5b4fc",
  cursorAccent: "#0f1116",
  selectionBackground: "#3a3f78",
  black: "#272b36",
  red: "#f47067",
  green: "#57c785",
  yellow: "#e0b354",
  blue: "#6c9cf8",
  magenta: "#c58af9",
  cyan: "#4cc4d4",
  white: "#c2c6d0",
  brightBlack: "#8c93a3",
  brightRed: "#ffa198",
  brightGreen: "#7ee2a8",
  brightYellow: "#f2cc7f",
  brightBlue: "#a5c0fc",
  brightMagenta: "#dcb4ff",
  brightCyan: "#8be0ea",
  brightWhite: "#ffffff",
};

/** xterm drops output past a large backlog. With none at all, each small write would cost a timer's 4 ms. */
const maxBacklog = 32 * 1024;

/** The escapes for which xterm loops as often as they ask: repeat, insert and delete lines, scroll, and tab. */
const countedEscapes = ["b", "L", "M", "S", "T", "I", "Z"];
const maxCount = 10_000;

/** A recording may ask for 10,000 by 10,000, which would take gigabytes. */
const largest: TerminalSize = { columns: 1000, rows: 500 };

/** A terminal on the page. Nothing that is written to it reaches the clipboard, the title or another site. */
export class Screen {
  readonly #terminal = new Terminal({ ...font, theme, scrollback: 10_000, disableStdin: true, logLevel: "off" });
  readonly #parent: HTMLElement;
  /** Ends the waits for output to be drawn, which xterm forgets when it is disposed. */
  readonly #waiting = new Set<() => void>();
  #resizes: ResizeObserver | undefined;
  #backlog = 0;
  #isDisposed = false;

  /** xterm measures its cells once, so the font must be there first. */
  static async loadFont(): Promise<void> {
    await document.fonts.load(`${font.fontSize}px ${font.fontFamily}`).catch(() => {});
  }

  constructor(parent: HTMLElement, { nonce, label }: ScreenOptions) {
    this.#parent = parent;
    const { parser } = this.#terminal;
    // A link's text can hide where it leads. xterm has no clipboard escape, and reports a title only to who asks.
    parser.registerOscHandler(8, () => true);
    for (const final of countedEscapes) parser.registerCsiHandler({ final }, ([count]) => Number(count) > maxCount);
    openUnderPolicy(this.#terminal, parent, nonce);
    this.#terminal.textarea?.setAttribute("aria-label", label);
    this.refuseInput();
  }

  get size(): TerminalSize {
    return { columns: this.#terminal.cols, rows: this.#terminal.rows };
  }

  /** Waits while xterm is behind. */
  async write(output: string | Uint8Array): Promise<void> {
    if (this.#isDisposed) return;
    this.#backlog += output.length;
    this.#terminal.write(output, () => {
      this.#backlog -= output.length;
    });
    if (this.#backlog > maxBacklog) await this.flush();
  }

  /** Waits until xterm has taken all that was written. */
  async flush(): Promise<void> {
    if (this.#isDisposed || this.#backlog === 0) return;
    await new Promise<void>((resolve) => {
      this.#waiting.add(resolve);
      this.#terminal.write("", () => {
        this.#waiting.delete(resolve);
        resolve();
      });
    });
  }

  /** What was written before is laid out at the old size. */
  async resize({ columns, rows }: TerminalSize): Promise<void> {
    await this.flush();
    if (!this.#isDisposed) this.#terminal.resize(Math.min(columns, largest.columns), Math.min(rows, largest.rows));
  }

  /** Fills its parent, now and whenever that changes. */
  fill(onResize: (size: TerminalSize) => void): void {
    const fitter = new FitAddon();
    this.#terminal.loadAddon(fitter);
    fitter.fit();
    this.#terminal.onResize(() => onResize(this.size));
    this.#resizes = new ResizeObserver(() => fitter.fit());
    this.#resizes.observe(this.#parent);
  }

  /** Takes the keyboard, Tab included. Shift+Esc, which no program can tell from Esc, calls `onLeave`. */
  takeInput(onInput: (bytes: Uint8Array) => void, onLeave: () => void): void {
    const terminal = this.#terminal;
    const encoder = new TextEncoder();
    terminal.options.disableStdin = false;
    terminal.onData((text) => onInput(encoder.encode(text)));
    // Some reports of the mouse are not UTF-8.
    terminal.onBinary((text) => onInput(Uint8Array.from(text, (character) => character.charCodeAt(0))));
    terminal.attachCustomKeyEventHandler((event) => {
      const isLeave = event.shiftKey && event.key === "Escape";
      const isCopy = event.shiftKey && event.ctrlKey && event.key.toLowerCase() === "c";
      if (!isLeave && !isCopy) return true;
      event.preventDefault();
      if (event.type !== "keydown") return false;
      if (isLeave) onLeave();
      // navigator.clipboard is missing over plain HTTP.
      else document.execCommand("copy");
      return false;
    });
    terminal.focus();
  }

  /** Leaves the keyboard to the browser, but for scrolling. */
  refuseInput(): void {
    this.#terminal.options.disableStdin = true;
    this.#terminal.attachCustomKeyEventHandler(({ shiftKey, key }) => shiftKey && /^Page(Up|Down)$/.test(key));
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#resizes?.disconnect();
    this.#terminal.dispose();
    for (const resolve of this.#waiting) resolve();
  }
}
