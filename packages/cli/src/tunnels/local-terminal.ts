import { spawnSync } from "node:child_process";
import { childEnvironment } from "@muster/protocol";

const [enterAlternateScreen, leaveAlternateScreen] = ["\x1b[?1049h", "\x1b[?1049l"];
/** Plain text and a visible cursor; no scrolling region, mouse, focus events, bracketed paste or application keys. */
const resetModes = "\x1b[m\x1b(B\x1b[?25h\x1b[?7h\x1b7\x1b[r\x1b8\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b>";

/** This command's terminal, while another machine's programs draw on it. */
export class LocalTerminal {
  #isOnAlternateScreen = false;
  /** The end of the output so far, in case a sequence is split there. */
  #tail = "";
  readonly #restoreAtExit = (): void => this.restore({ resetsModes: true });

  /** With `isRaw`, every key goes to the program, and its output is shown as it is. */
  constructor({ isRaw }: { readonly isRaw: boolean }) {
    process.once("exit", this.#restoreAtExit);
    if (!isRaw) return;
    process.stdin.setRawMode(true);
    // Node's raw mode still turns LF into CR LF, which misplaces what tmux and vim draw.
    spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"], env: childEnvironment() });
  }

  /** Call it with all that is written to the terminal. */
  observe(output: Buffer | string): void {
    const text = this.#tail + (typeof output === "string" ? output : output.toString("latin1"));
    const [entered, left] = [text.lastIndexOf(enterAlternateScreen), text.lastIndexOf(leaveAlternateScreen)];
    if (entered !== left) this.#isOnAlternateScreen = entered > left;
    this.#tail = text.slice(-enterAlternateScreen.length);
  }

  /** `resetsModes` is for a program that had no chance to tidy up. */
  restore({ resetsModes }: { readonly resetsModes: boolean }): void {
    process.off("exit", this.#restoreAtExit);
    if (process.stdout.isTTY && (resetsModes || this.#isOnAlternateScreen)) {
      process.stdout.write(`${this.#isOnAlternateScreen ? leaveAlternateScreen : ""}${resetModes}\r\n`);
    }
    if (process.stdin.isRaw) process.stdin.on("error", () => {}).setRawMode(false);
  }
}
