import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeDurably } from "@muster/base";
import { MusterError, readTextFile } from "@muster/protocol";
import type { Installation } from "./installation.ts";
import { runTool } from "./run-tool.ts";
import type { Service } from "./service.ts";

const name = "muster-agent.service";
const unitPath = `/etc/systemd/system/${name}`;

/** As sd_booted(3) finds out. */
export const hasSystemd = (): boolean => existsSync("/run/systemd/system");

const systemctl = (...args: string[]): Promise<string> => runTool("systemctl", args);

export class SystemdService implements Service {
  readonly log = "journalctl -u muster-agent";
  readonly #shipped: string;
  readonly #wanted: string;
  readonly #found = existsSync(unitPath) ? readTextFile(unitPath) : undefined;

  /** `release` is the unpacked release that this program is part of. */
  constructor(installation: Installation, release: string) {
    const launcher = installation.path("launcher");
    this.#shipped = readTextFile(join(release, name));
    this.#wanted = this.#shipped.replace(
      /^#.*\nExecStart=.*/m,
      `ExecStart=${launcher} start\nExecStopPost=${launcher} stopped`,
    );
  }

  get replacesAgent(): boolean {
    return this.#found !== undefined && settingsOf(this.#found) === settingsOf(this.#shipped);
  }

  get #isOwn(): boolean {
    return this.#found !== undefined && commandOf(this.#found) === commandOf(this.#wanted);
  }

  async check(): Promise<void> {
    if (this.#found === undefined || this.replacesAgent || this.#isOwn) return;
    // It may limit what the agent runs, and to drop that would be worse than to stop here.
    const advice = `move its options to /etc/muster/agent.env, and its other changes to ${unitPath}.d`;
    throw new MusterError("FAILED_PRECONDITION", `${unitPath} is not the unit that muster ships: ${advice}`);
  }

  async start(restart: boolean): Promise<string[]> {
    if (!this.#isOwn) writeDurably(unitPath, this.#wanted, 0o644);
    await systemctl("daemon-reload");
    await systemctl("enable", name);
    await systemctl(restart || !this.#isOwn ? "restart" : "start", name);
    return [`runs it as ${unitPath}, which starts at boot`];
  }

  async revert(): Promise<string[]> {
    if (this.#found === undefined || !this.replacesAgent) return [];
    writeDurably(unitPath, this.#found, 0o644);
    await systemctl("daemon-reload");
    await systemctl("restart", name);
    return [`put ${unitPath} back, and started the agent that it had`];
  }

  async remove(): Promise<string[]> {
    if (!this.#isOwn) return [];
    await systemctl("disable", "--now", name);
    rmSync(unitPath);
    await systemctl("daemon-reload");
    return [`stopped the agent, and deleted ${unitPath}`];
  }
}

function settingsOf(unit: string): string {
  return (unit.match(/^[[\w].*/gm) ?? []).join("\n");
}

function commandOf(unit: string): string | undefined {
  return /^ExecStart=.*/m.exec(unit)?.[0];
}
