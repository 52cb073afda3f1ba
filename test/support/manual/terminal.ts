import { randomUUID } from "node:crypto";
import { Process, until } from "../process.ts";

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** A bash that keeps its folder, variables and aliases from one command to the next. */
export class Terminal {
  readonly #shell: Process;
  /** How much of the shell's output belongs to earlier commands. */
  #read = 0;

  constructor(cwd: string, env: NodeJS.ProcessEnv) {
    this.#shell = new Process("bash", ["--norc", "--noprofile"], { cwd, env, stdio: "pipe" });
    this.#shell.child.stdin?.on("error", () => {});
    this.#send("exec 2>&1; set -o pipefail; shopt -s expand_aliases; trap 'kill $(jobs -p); wait' EXIT");
  }

  /** What the latest command has printed so far, on either stream. */
  get output(): string {
    return this.#shell.stdout.slice(this.#read);
  }

  get isOpen(): boolean {
    return this.#shell.running;
  }

  async run(command: string): Promise<{ exitCode: number; output: string }> {
    const marker = randomUUID();
    // The subshell puts `$?` back for the next command.
    this.#send(`eval ${quoted(command)} </dev/null; set -- $?; echo "${marker} $1"; (exit $1)`);
    const ending = new RegExp(`${marker} (\\d+)\n`);
    await until("the command to end", () => ending.test(this.output) || !this.isOpen, 90_000).catch(() => {});
    const end = ending.exec(this.output);
    if (end === null) throw new Error(`\`${command}\` did not end:\n${this.output}`);
    const output = this.output.slice(0, end.index);
    this.#read += end.index + end[0].length;
    return { exitCode: Number(end[1]), output };
  }

  /** The command takes the shell's place, and so gets the signal that closes the terminal. */
  occupy(command: string): void {
    this.#send(`eval ${quoted(`exec env ${command}`)} </dev/null`);
  }

  /** Returns the exit code. */
  async close(signal: NodeJS.Signals): Promise<number | null> {
    return (await this.#shell.stop(signal)).code;
  }

  #send(line: string): void {
    this.#shell.child.stdin?.write(`${line}\n`);
  }
}
