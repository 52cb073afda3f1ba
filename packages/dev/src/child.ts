import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { childEnvironment } from "@muster/protocol";

/** How long a child may take to stop before it is killed. An agent first gives its commands 5 s. */
const stopTimeoutMs = 15_000;

/** A process that `muster dev` started, and that does not outlive it. */
export class Child {
  readonly process: ChildProcess;
  /** Resolves with a few words on how the process ended. */
  readonly exited: Promise<string>;

  constructor(program: string, args: readonly string[], options: SpawnOptions) {
    // The kernel sends TERM if this process dies, even by `kill -9`. In a session of its own the
    // child does not get the terminal's Ctrl-C, so everything stops in order.
    this.process = spawn("setpriv", ["--pdeathsig", "TERM", "--", program, ...args], {
      env: childEnvironment(),
      ...options,
      detached: true,
    });
    this.exited = new Promise((resolve) => {
      this.process.once("error", (error) => resolve(`cannot run setpriv, from util-linux: ${error.message}`));
      this.process.once("close", (code, signal) => resolve(signal ? `killed by ${signal}` : `exit code ${code}`));
    });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    if (this.process.pid === undefined) return;
    this.process.kill(signal);
    const timer = setTimeout(() => this.process.kill("SIGKILL"), stopTimeoutMs);
    await this.exited;
    clearTimeout(timer);
  }
}
