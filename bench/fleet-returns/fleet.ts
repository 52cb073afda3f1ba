import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, Process, until } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import { checkAnswer } from "../timing.ts";

/** Many agents in a few processes. A process for each would take 60 GB for a thousand. */
export class Fleet {
  size = 0;
  readonly #mesh: TestMesh;
  readonly #hosts: Process[] = [];

  readonly #dir: string;

  /**
   * `parentDir` holds the agents' folders. Real agents do not share one disk, so a fair measurement puts it in memory.
   */
  constructor(mesh: TestMesh, parentDir = mesh.root) {
    this.#dir = mkdtempSync(join(parentDir, "muster-fleet-"));
    this.#mesh = mesh;
  }

  /** Returns once they have all joined and connected. */
  async growTo(size: number, agentsPerHost = 250): Promise<void> {
    const { joinToken } = this.#mesh;
    while (this.size < size) {
      const share = Array.from(
        { length: Math.min(agentsPerHost, size - this.size) },
        (_, i) => `agent-${this.size + i}`,
      );
      const args = [join(process.cwd(), "bench", "fleet-returns", "host.js"), this.#dir, ...share];
      this.#hosts.push(new Process(process.execPath, args, { env: cleanEnv({ JOIN_TOKEN: joinToken }) }));
      this.size += share.length;
    }
    await this.untilAllConnected(900_000);
  }

  /** Throws unless every agent answers. */
  async ping(): Promise<void> {
    const results = await this.#mesh.client.run("*", "test.ping").results();
    const wrong = results.find(({ value }) => value !== true);
    checkAnswer(!wrong && results.length === this.size, JSON.stringify(wrong ?? results.length));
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
    await until("every agent to connect", () => dead() || new Set(this.connections).size === this.size, timeoutMs);
    const host = dead();
    if (host) throw new Error(`a process of agents died: ${(await host.finished).stderr}`);
  }

  async stop(): Promise<void> {
    await Promise.all(this.#hosts.map((host) => host.stop("SIGKILL")));
    rmSync(this.#dir, { recursive: true, force: true });
  }
}
