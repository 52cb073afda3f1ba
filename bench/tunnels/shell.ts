import { type IPty, spawn } from "@lydell/node-pty";
import { Notifier } from "@muster/base";
import { cleanEnv } from "../../test/support/process.ts";
import type { Argv, TunnelTestbed } from "./testbed.ts";

const prompt = "ready:";
/** It reads no start-up file, on either side. */
const remoteShell = ["env", "ENV=", `PS1=${prompt}`, "sh", "-i"];
const timeoutMs = 30_000;
/** A terminal takes only so long a line. */
const keysPerLine = 500;

/** A command that has reached a shell, on a real terminal that the benchmark types on. */
export class Shell {
  readonly #pty: IPty;
  readonly #changed = new Notifier();
  #unread = "";
  #exitCode: number | undefined;
  #typedKeys = 0;

  private constructor(argv: Argv) {
    this.#pty = spawn("setpriv", ["--pdeathsig", "KILL", "--", ...argv], { name: "xterm-256color", env: cleanEnv() });
    this.#pty.onData((text) => {
      this.#unread += text;
      this.#changed.notify();
    });
    this.#pty.onExit(({ exitCode }) => {
      this.#exitCode = exitCode;
      this.#changed.notify();
    });
  }

  /** Returns at the first prompt, as `bySsh` does. */
  static byMuster(testbed: TunnelTestbed, member = testbed.member): Promise<Shell> {
    return new Shell(testbed.muster("shell", member, "--", ...remoteShell)).#shows(prompt);
  }

  static bySsh(testbed: TunnelTestbed): Promise<Shell> {
    return new Shell(testbed.ssh(["-tt"], `exec ${remoteShell.join(" ")}`)).#shows(prompt);
  }

  /** Returns once the key is echoed. The command has made its own terminal raw, so the echo is the far one's. */
  async typeKey(): Promise<void> {
    this.#typedKeys++;
    this.#pty.write("#");
    await this.#shows("#");
  }

  /** Call it between keys. The line is a comment. */
  async endLineIfLong(): Promise<void> {
    if (this.#typedKeys < keysPerLine) return;
    this.#typedKeys = 0;
    this.#pty.write("\r");
    await this.#shows(prompt);
  }

  /** Throws unless the shell's exit code comes back. */
  async exit(): Promise<void> {
    this.#pty.write("\rexit 7\r");
    await this.#until("exit", () => this.#exitCode !== undefined);
    if (this.#exitCode !== 7) throw new Error(`a shell ended with ${this.#exitCode}:\n${this.#unread}`);
  }

  async #shows(text: string): Promise<this> {
    await this.#until(`show ${text}`, () => this.#unread.includes(text));
    this.#unread = "";
    return this;
  }

  async #until(what: string, isDone: () => boolean): Promise<void> {
    for (const deadline = performance.now() + timeoutMs; !isDone(); await this.#changed.wait(undefined, timeoutMs)) {
      if (this.#exitCode !== undefined || performance.now() > deadline)
        throw new Error(`a shell did not ${what}:\n${this.#unread}`);
    }
  }
}
