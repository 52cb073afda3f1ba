import { join } from "node:path";
import { cleanEnv, Process, until } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";

/** A process for each agent would take 60 GB for a thousand. */
const agentsPerHost = 250;

/** Many agents in a few processes. */
export class Fleet {
  readonly #size: number;
  readonly #hosts: Process[];

  constructor({ root, joinToken }: TestMesh, size: number) {
    const ids = Array.from({ length: size }, (_, i) => `agent-${i}`);
    this.#size = size;
    this.#hosts = Array.from({ length: Math.ceil(size / agentsPerHost) }, (_, i) => {
      const share = ids.slice(i * agentsPerHost, (i + 1) * agentsPerHost);
      const args = [join(process.cwd(), "bench", "fleet-returns", "host.js"), join(root, "agents"), ...share];
      return new Process(process.execPath, args, { env: cleanEnv({ JOIN_TOKEN: joinToken }) });
    });
  }

  /** An agent's id for each connection that it has made. */
  get connections(): string[] {
    return this.#hosts.flatMap(({ stdout }) => stdout.split("\n").slice(0, -1));
  }

  forgetConnections(): void {
    for (const host of this.#hosts) host.stdout = "";
  }

  async untilAllConnected(timeoutMs: number): Promise<void> {
    const dead = (): Process | undefined => this.#hosts.find(({ running }) => !running);
    await until("every agent to connect", () => dead() || new Set(this.connections).size === this.#size, timeoutMs);
    const host = dead();
    if (host) throw new Error(`a process of agents died: ${(await host.finished).stderr}`);
  }

  async stop(): Promise<void> {
    await Promise.all(this.#hosts.map((host) => host.stop("SIGKILL")));
  }
}
