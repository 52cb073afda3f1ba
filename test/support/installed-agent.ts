import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { onTestFinished } from "vitest";
import {
  allProcesses,
  identify,
  type ProcessId,
  signalProcess,
} from "../../packages/agent/src/supervisor/process-table.ts";
import { cleanEnv, type Finished, runToEnd } from "./process.ts";
import { putOnPath } from "./programs.ts";
import type { TestMesh } from "./test-mesh.ts";

/** An agent that the line installs in a folder of the test's. Its processes end with the test. */
export class InstalledAgent {
  readonly id: string;
  readonly root: string;

  constructor(mesh: Pick<TestMesh, "root">, id: string, root = join(mesh.root, "installed", id)) {
    this.id = id;
    this.root = root;
    onTestFinished(() => this.kill());
  }

  static async start(mesh: TestMesh, id: string, version?: string, root?: string): Promise<InstalledAgent> {
    const agent = new InstalledAgent(mesh, id, root);
    const { code, stderr } = await agent.install((await mesh.client.releases.installLine({ version })).line);
    if (code !== 0) throw new Error(stderr);
    return agent;
  }

  async install(line: string, more = "", env: NodeJS.ProcessEnv = {}): Promise<Finished> {
    await putOnPath("curl");
    return runToEnd("sh", ["-c", `${line} --into ${this.root} --id ${this.id} ${more}`], { env: cleanEnv(env) });
  }

  path(name: string): string {
    return join(this.root, name);
  }

  has(name: string): boolean {
    return existsSync(this.root) && readdirSync(this.root).includes(name);
  }

  get version(): string {
    return basename(readlinkSync(this.path("current")));
  }

  /** The processes whose command lines match, among those that run something of this installation. */
  pids(pattern = /./): number[] {
    return allProcesses().flatMap(({ pid, dead }) => {
      const words = dead ? "" : commandLineOf(pid);
      return ["/", " "].some((next) => words.includes(this.root + next)) && pattern.test(words) ? [pid] : [];
    });
  }

  /** By default all of them at one stroke, as a power cut would: each is stopped first, so that none sees another go. */
  kill(pattern?: RegExp, onlyPid?: number): void {
    const chosen = new Map<number, ProcessId | undefined>();
    const findOthers = () => this.pids(pattern).filter((pid) => pid === (onlyPid ?? pid) && !chosen.has(pid));
    for (let found = findOthers(); found.length > 0; found = pattern ? [] : findOthers()) {
      for (const pid of found) {
        const target = identify(pid);
        if (target) signalProcess(target, "SIGSTOP");
        chosen.set(pid, target);
      }
    }
    for (const target of chosen.values()) if (target) signalProcess(target, "SIGKILL");
  }
}

export const agentProcess = / agent --dir /;
export const loopProcess = /launcher loop/;

function commandLineOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
  } catch {
    return "";
  }
}
