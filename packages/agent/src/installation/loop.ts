import { spawn } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { sleep } from "@muster/base";
import { hasCode, MusterError } from "@muster/protocol";
import { shellWord } from "@muster/text";
import { identify, isAlive, type ProcessId, signalProcess } from "../supervisor/process-table.ts";
import type { Installation } from "./installation.ts";
import { runTool } from "./run-tool.ts";
import type { Service } from "./service.ts";
import { readStatus } from "./status.ts";

const maxLogBytes = 16 * 1024 * 1024;
const stopTimeoutMs = 10_000;

/** Starts the launcher's loop, which exits again unless it is the only one. It inherits no more than cron would give it. */
export function startLoop(installation: Installation): void {
  const kept = Object.entries(process.env).filter(([name]) => /^(PATH|HOME|USER|LOGNAME|SHELL|LANG)$/.test(name));
  const options = { detached: true, stdio: "ignore", cwd: "/", env: Object.fromEntries(kept) } as const;
  spawn(installation.path("launcher"), ["loop"], options)
    .on("error", () => {})
    .unref();
}

/** The loop keeps the log open for appending, so a long one is copied and then emptied. */
export function rotateLog(installation: Installation): void {
  const path = installation.path("agent.log");
  try {
    if (statSync(path).size < maxLogBytes) return;
    copyFileSync(path, `${path}.1`);
    truncateSync(path);
  } catch {
    // The next attempt may find room.
  }
}

/** For a machine without systemd, or a user who is not root. */
export class LoopService implements Service {
  readonly log: string;
  readonly replacesAgent = false;
  readonly #installation: Installation;
  readonly #usesCron: boolean;
  readonly #command: string;

  constructor(installation: Installation, usesCron: boolean) {
    this.#installation = installation;
    this.#usesCron = usesCron;
    this.#command = `${shellWord(installation.path("launcher"))} loop`;
    this.log = installation.path("agent.log");
  }

  async check(): Promise<void> {}

  async start(restart: boolean): Promise<string[]> {
    for (const name of ["loop.pid", "start.lock", "agent.log"])
      writeFileSync(this.#installation.path(name), "", { flag: "a", mode: 0o600 });
    if (restart) await stop(readStatus(this.#installation)?.process);
    startLoop(this.#installation);
    const startsAtBoot = await this.#editCrontab(true).catch(() => false);
    return [
      `runs it in the background, with its log in ${this.log}`,
      startsAtBoot
        ? "starts it at boot, with a line in this user's crontab"
        : `it will NOT start at boot, unless you have something run: ${this.#command}`,
    ];
  }

  async revert(): Promise<string[]> {
    return [];
  }

  async remove(): Promise<string[]> {
    const wasInCrontab = await this.#editCrontab(false).catch(() => false);
    await stop(this.#findLoop());
    await stop(readStatus(this.#installation)?.process);
    return ["stopped the agent", ...(wasInCrontab ? ["took its line out of this user's crontab"] : [])];
  }

  /** Returns whether the crontab has the line now, or had it if it is not wanted. */
  async #editCrontab(isWanted: boolean): Promise<boolean> {
    if (!this.#usesCron) return false;
    const line = `@reboot ${this.#command}`;
    // `crontab -l` exits with 1 both for a user who has none and for one who may have none. The second cannot write one.
    const text = await runTool("sh", ["-c", "crontab -l || [ $? = 1 ]"]);
    const others = text.split("\n").filter((each) => each !== line);
    const hasLine = text.split("\n").includes(line);
    if (hasLine !== isWanted) {
      const input = `${[others.join("\n").trimEnd(), isWanted ? line : ""].filter(Boolean).join("\n")}\n`;
      await runTool("crontab", ["-"], { input });
    }
    return isWanted || hasLine;
  }

  /** The file may be from before a reboot, so its pid counts only if that process runs this launcher. */
  #findLoop(): ProcessId | undefined {
    const path = this.#installation.path("loop.pid");
    const found = identify(existsSync(path) ? Number(readFileSync(path, "utf8")) : undefined);
    try {
      const words = found && readFileSync(`/proc/${found.pid}/cmdline`, "utf8").split("\0");
      return words?.includes(this.#installation.path("launcher")) ? found : undefined;
    } catch (error) {
      if (!hasCode(error, "ENOENT", "ESRCH")) throw error;
    }
  }
}

async function stop(target: ProcessId | undefined): Promise<void> {
  if (target === undefined) return;
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    signalProcess(target, signal);
    for (const deadline = performance.now() + stopTimeoutMs; performance.now() < deadline; await sleep(50)) {
      if (!isAlive(target)) return;
    }
  }
  throw new MusterError("DEADLINE_EXCEEDED", `process ${target.pid} does not stop`);
}
