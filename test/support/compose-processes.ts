import { mkdirSync, mkdtempSync, rmSync, symlinkSync, unlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { condaForge, debian, findProgram, type Recipe } from "@muster/dev/programs";
import { type ComposeServices, readComposeFile, shareNetwork } from "./compose-file.ts";
import { musterPath, scratchDir } from "./muster.ts";
import { freePort } from "./network.ts";
import { type Finished, Process, until } from "./process.ts";
import { program } from "./programs.ts";

const redisCli: Recipe = {
  name: "redis-cli",
  commands: ["redis-cli", "valkey-cli"],
  probe: { args: ["--version"] },
  sources: [
    debian({ packages: ["redis-tools"], executable: "/usr/bin/redis-cli" }),
    condaForge({ packages: ["redis-server>=7"], command: "redis-cli" }),
  ],
  advice: "put redis-cli on PATH",
};

interface Container {
  readonly service: string;
  /** Stands for its `/`, and holds a link to each of its volumes. */
  readonly root: string;
  readonly process: Process;
  /** Stands for the port on its own loopback. */
  readonly ownPort: number;
}

/** Every agent's container has this port to itself. */
const ownPort = "9464";

/**
 * Runs docker-compose.yml's own commands, environments and health checks as plain processes. Volumes become scratch
 * folders and addresses become ports on loopback. A process is told the way only to those that its container has.
 */
export class ComposeProcesses {
  readonly root = scratchDir();
  readonly #services: ComposeServices;
  readonly #ports: ReadonlyMap<string, number>;
  #containers: Container[] = [];

  private constructor(services: ComposeServices, ports: ReadonlyMap<string, number>) {
    this.#services = services;
    this.#ports = ports;
  }

  static async create(): Promise<ComposeProcesses> {
    const ports = new Map<string, number>();
    for (const port of ["6379", "7440", "7443", "7444", "7445", "7446", "7447"]) ports.set(port, await freePort());
    const project = new ComposeProcesses(await readComposeFile({ MUSTER_PORT: String(ports.get("7443")) }), ports);
    const programs = {
      muster: musterPath,
      node: process.execPath,
      "redis-server": await program("redis-server"),
      "redis-cli": await findProgram(redisCli, console.error),
    };
    mkdirSync(join(project.root, "bin"));
    for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(project.root, "bin", name));
    return project;
  }

  volume(name: string): string {
    return join(this.root, "volumes", name);
  }

  /** Like `up --wait --scale`: starts what is not running, one-offs included, each after what it depends on. */
  async up(scale: Record<string, number> = {}): Promise<void> {
    const started = new Map<string, Promise<Container[]>>();
    // As in Docker, one series of checks serves all that wait for a container.
    const checks = new Map<Container, Promise<void>>();
    const untilHealthy = (container: Container): Promise<void> => {
      const check = checks.get(container) ?? this.#untilHealthy(container);
      checks.set(container, check);
      return check;
    };
    const start = async (name: string): Promise<Container[]> => {
      const { depends_on = {}, deploy, command } = this.#services[name];
      for (const [other, { condition }] of Object.entries(depends_on)) {
        for (const container of await startOnce(other)) {
          if (condition === "service_healthy") await untilHealthy(container);
          else if (condition === "service_completed_successfully") await this.#untilCompleted(container);
          else throw new Error(`the condition ${condition} is not imitated`);
        }
      }
      const wanted = scale[name] ?? deploy?.replicas ?? 1;
      while (this.#running(name).length < wanted) this.#create(name, command, await freePort());
      return this.#running(name);
    };
    const startOnce = (name: string): Promise<Container[]> => {
      const containers = started.get(name) ?? start(name);
      started.set(name, containers);
      return containers;
    };
    for (const container of (await Promise.all(Object.keys(this.#services).map(startOnce))).flat()) {
      if (this.#services[container.service].healthcheck) await untilHealthy(container);
    }
  }

  /** Like `run --no-deps`. */
  async run(service: string, command: readonly string[], port?: number): Promise<Finished> {
    return this.#create(service, command, port ?? (await freePort())).process.finished;
  }

  /** Runs a service's health check once, for the container that has this port. */
  async isHealthy(service: string, port?: number): Promise<boolean> {
    const [kind, ...words] = this.#services[service].healthcheck?.test ?? [];
    const { code } = await this.run(service, kind === "CMD-SHELL" ? ["sh", "-c", ...words] : words, port);
    return code === 0;
  }

  /** Stops everything, last started first, and keeps only the volumes. */
  async down(): Promise<void> {
    for (const { service, root, process } of this.#containers.splice(0).reverse()) {
      await process.stop(this.#services[service].stop_signal);
      rmSync(root, { recursive: true });
    }
  }

  #running(service: string): Container[] {
    return this.#containers.filter((container) => container.service === service && container.process.running);
  }

  async #untilHealthy(container: Container): Promise<void> {
    const { service, process, ownPort } = container;
    // A check is a process, and would take the CPU from the one that it waits for.
    await until(
      `${service} to be healthy`,
      () => !process.running || sleep(500).then(() => this.isHealthy(service, ownPort)),
    );
    if (!process.running) throw failureOf(container);
  }

  async #untilCompleted(container: Container): Promise<void> {
    if ((await container.process.finished).code !== 0) throw failureOf(container);
  }

  #create(service: string, command: readonly string[], port: number): Container {
    const { environment, build } = this.#services[service];
    const root = mkdtempSync(join(this.root, `${service}-`));
    const unmount = this.#mount(service, root);
    const translate = (text: string): string => this.#translate(service, root, text).replace(`:${ownPort}`, `:${port}`);
    const variables = Object.entries({ ...(build && { MUSTER_DIR: "/var/lib/muster" }), ...environment });
    const env = {
      PATH: [join(this.root, "bin"), process.env.PATH].join(delimiter),
      HOME: root,
      ...Object.fromEntries(variables.map(([name, value]) => [name, translate(value)])),
    };
    const [name, ...args] = command.map(translate);
    const container = { service, root, ownPort: port, process: new Process(name, args, { cwd: root, env }) };
    container.process.child.once("exit", unmount);
    this.#containers.push(container);
    return container;
  }

  /** Returns what undoes it: the link for a mount inside a volume lies in that volume, where others would find it. */
  #mount(service: string, root: string): () => void {
    const mounts = this.#services[service].volumes.toSorted((a, b) => a.target.length - b.target.length);
    for (const { source, target } of mounts) {
      for (const folder of [this.volume(source), dirname(root + target)]) mkdirSync(folder, { recursive: true });
      symlinkSync(this.volume(source), root + target);
    }
    return () => {
      for (const { target } of mounts.toReversed()) unlinkSync(root + target);
    };
  }

  #translate(service: string, root: string, text: string): string {
    return text
      .replace(/\b([a-z-]+):(?=\d+$)/, (whole, host) => {
        // A URL for the host's own browser.
        if (host === "localhost") return whole;
        if (shareNetwork(this.#services[service], this.#services[host] ?? {})) return "127.0.0.1:";
        throw new Error(`${service} shares no network with ${host}`);
      })
      .replaceAll("0.0.0.0", "127.0.0.1")
      .replace(/\b\d{4}\b/g, (port) => String(this.#ports.get(port) ?? port))
      .replace(/\/opt\/muster|\/var\/lib\/|^\/data$/g, (path) =>
        path === "/opt/muster" ? process.cwd() : root + path,
      );
  }
}

function failureOf({ service, process }: Container): Error {
  return new Error(`${service} failed:\n${process.stdout}${process.stderr}`);
}
