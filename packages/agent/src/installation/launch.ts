import { version } from "@muster/protocol";
import { identify, isAlive, type ProcessId } from "../supervisor/process-table.ts";
import { Installation } from "./installation.ts";
import { rotateLog, startLoop } from "./loop.ts";
import { hashOfSettings, readStatus, type Standing, writeStatus } from "./status.ts";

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
  readonly #settings: string;
  #standing: Standing = { state: "starting" };
  #serial = 0;

  constructor({ root, isLoop }: LaunchOptions) {
    this.installation = new Installation(root);
    this.#isLoop = isLoop;
    this.#settings = hashOfSettings(this.installation);
    process.on("SIGUSR2", () => this.report(this.#standing));
    if (isLoop) setInterval(() => rotateLog(this.installation), 60_000).unref();
    this.report(this.#standing);
  }

  /** An agent that finds its folder in use says nothing, since the status is that of the one that uses it. */
  report(standing: Standing): void {
    this.#standing = standing;
    const other = readStatus(this.installation)?.process;
    if (other && other.pid !== process.pid && isAlive(other)) return;
    const own = { process: identify(process.pid) as ProcessId, version, settings: this.#settings };
    writeStatus(this.installation, { ...standing, ...own, serial: ++this.#serial });
  }

  /** The loop may have been killed, or may be before the upgrade is over. */
  makeSureOfRestart(): void {
    if (this.#isLoop) startLoop(this.installation);
  }
}
