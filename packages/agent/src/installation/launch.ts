import { isAlive } from "../supervisor/process-table.ts";
import { Installation } from "./installation.ts";
import { rotateLog, startLoop } from "./loop.ts";
import { readStatus, type Standing, writeStatus } from "./status.ts";

export interface LaunchOptions {
  /** The installation's folder. */
  readonly root: string;
  /** Whether the launcher's own loop restarts the agent, and no init system. */
  readonly isLoop: boolean;
}

/** What an agent owes to the installation whose launcher started it. */
export class Launch {
  readonly installation: Installation;
  readonly #isLoop: boolean;

  constructor({ root, isLoop }: LaunchOptions) {
    this.installation = new Installation(root);
    this.#isLoop = isLoop;
    if (isLoop) setInterval(() => rotateLog(this.installation), 60_000).unref();
  }

  /** An agent that finds its folder in use says nothing, since the status is that of the one that uses it. */
  report(standing: Standing): void {
    const other = readStatus(this.installation)?.process;
    if (!other || other.pid === process.pid || !isAlive(other)) writeStatus(this.installation, standing);
  }

  /** The loop may have been killed, or may be before the upgrade is over. */
  makeSureOfRestart(): void {
    if (this.#isLoop) startLoop(this.installation);
  }
}
