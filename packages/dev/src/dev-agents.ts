import { createWriteStream, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Mesh } from "@muster/client";
import { MusterError } from "@muster/protocol";
import { Child } from "./child.ts";
import type { DevHost } from "./dev-host.ts";

const tokenName = "muster-dev";

/** The agents of a development mesh, each a process with a folder and a certificate of its own. */
export class DevAgents {
  readonly #dir: string;
  readonly #server: string;
  readonly #host: DevHost;
  readonly #children: Child[] = [];
  #stopping = false;

  constructor(dir: string, server: string, host: DevHost) {
    this.#dir = dir;
    this.#server = server;
    this.#host = host;
  }

  /** Returns once all the agents are connected. */
  async start(count: number, mesh: Mesh): Promise<void> {
    const ids = Array.from({ length: count }, (_, i) => `dev-${i + 1}`);
    const members = new Set((await mesh.members("dev-*")).members.map(({ id }) => id));
    // An agent that was removed from the mesh joins again as a new machine.
    for (const id of ids.filter((id) => !members.has(id)))
      rmSync(join(this.#dir, id), { recursive: true, force: true });

    const revoke = (): Promise<void> => mesh.tokens.revoke(tokenName).catch(() => {});
    await revoke();
    // The token is for new agents, and for those whose certificates have expired.
    const token = await mesh.tokens.createJoin({ name: tokenName, idPattern: "dev-*" });
    await Promise.all(ids.map((id) => this.#launch(id, token)));
    await revoke();
  }

  /** Stops the agents, and their commands with them. */
  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all(this.#children.map((child) => child.stop("SIGINT")));
  }

  #launch(id: string, token: string): Promise<void> {
    if (this.#stopping) return Promise.resolve();
    const dir = join(this.#dir, id);
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const inherited = Object.entries(process.env).filter(([name]) => !/^(MUSTER_|npm_|(https|all)_proxy$)/i.test(name));
    const args = [this.#host.commandPath, "agent", "--dir", dir, "--id", id, "--server", this.#server];
    const child = new Child(process.execPath, args, {
      stdio: ["ignore", "ignore", "pipe"],
      env: { ...Object.fromEntries(inherited), MUSTER_JOIN: token },
    });
    this.#children.push(child);

    const stderr = child.process.stderr as Readable;
    const log = createWriteStream(join(dir, "agent.log"), { mode: 0o600 }).on("error", () => stderr.resume());
    stderr.pipe(log);
    return new Promise((resolve, reject) => {
      let connected = false;
      let lastError = "";
      createInterface(stderr).on("line", (line) => {
        // The agent logs JSON. Any other line is the error with which it exits.
        const entry = parseLogLine(line);
        if (entry === undefined) lastError = `: ${line.replace(/^muster: /, "")}`;
        connected ||= entry?.event === "connected";
        if (connected) resolve();
      });
      child.exited.then((exit) => {
        const message = `the agent ${id} stopped (${exit})${lastError}`;
        if (!connected) reject(new MusterError("UNAVAILABLE", message));
        else if (!this.#stopping)
          this.#host.warn(`${message}; to start it again: muster agent --dir ${dir} --server ${this.#server}`);
      });
    });
  }
}

function parseLogLine(line: string): { readonly event?: unknown } | undefined {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}
