import { rmSync } from "node:fs";
import { join } from "node:path";
import { connect, type Mesh } from "@muster/client";
import { coreServiceNames, type ServiceName, serviceNames } from "@muster/protocol";
import type { FakeClock } from "./fake-clock.ts";
import { scratchDir, startMuster } from "./muster.ts";
import { freePort } from "./network.ts";
import { cleanEnv, type Finished, type Process, until } from "./process.ts";
import { RedisServer } from "./redis-server.ts";

export interface TestMeshOptions {
  /** The ids of the agents to start with. */
  readonly agents?: readonly string[];
  /** Run each service as a process of its own. The automation service is left out unless this is "all". */
  readonly split?: boolean | "all";
  /** Serve the console and the HTTP API, at `webUrl`. */
  readonly web?: boolean;
  /** More arguments for `muster serve`. */
  readonly serve?: readonly string[];
  /** Default: a folder inside the mesh's own. */
  readonly redisDir?: string;
  /** Gives Redis a clock that can be stepped. */
  readonly fakeClock?: boolean;
  /** More arguments for `muster init`. */
  readonly init?: readonly string[];
  /** More variables for every process. */
  readonly env?: NodeJS.ProcessEnv;
  /** Starts the services in some other way, with a Redis of its own. The mesh must then answer at its address. */
  readonly layOut?: (mesh: TestMesh) => Promise<unknown>;
}

/** A mesh made with the built command, as users make one, whose every process can be killed and started again. */
export class TestMesh {
  /** Scratch space, removed at the end. */
  readonly root = scratchDir();
  /** The mesh's folder. */
  readonly dir = join(this.root, "mesh");
  readonly services = new Map<ServiceName | "all", Process>();
  readonly agents = new Map<string, Process>();
  redis!: RedisServer;
  /** Redis's, with the option `fakeClock`. */
  clock!: FakeClock;
  /** The library, as the administrator. */
  client!: Mesh;
  ports!: Record<ServiceName, number>;
  webPort = 0;
  joinToken = "";
  /** For the processes that are started from now on. */
  env: NodeJS.ProcessEnv;
  readonly #options: TestMeshOptions;
  readonly #everStarted: Process[] = [];

  private constructor(options: TestMeshOptions) {
    this.#options = options;
    this.env = options.env ?? {};
  }

  static async start(options: TestMeshOptions = {}): Promise<TestMesh> {
    const mesh = new TestMesh(options);
    await mesh.#start().catch(async (error: unknown) => {
      await mesh.stop();
      throw error;
    });
    return mesh;
  }

  get address(): string {
    return `127.0.0.1:${this.ports.publisher}`;
  }

  get webUrl(): string {
    return `http://127.0.0.1:${this.webPort}`;
  }

  /** The arguments with which `muster serve` finds this mesh's services. */
  get peerArgs(): string[] {
    return serviceNames.flatMap((peer) => [`--${peer}-address`, `127.0.0.1:${this.ports[peer]}`]);
  }

  /** Starts a command of the administrator's. */
  spawn(...args: string[]): Process {
    return this.track(startMuster(["--dir", this.dir, ...args], { env: cleanEnv(this.env) }));
  }

  muster(...args: string[]): Promise<Finished> {
    return this.spawn(...args).finished;
  }

  /** Returns once it listens. `port` is for a replica behind a load balancer. */
  async startService(
    name: ServiceName | "all",
    port = this.ports[name === "all" ? "publisher" : name],
  ): Promise<Process> {
    const which = [...(name === "all" ? [] : [name]), "--listen", `127.0.0.1:${port}`];
    const { web, serve = [] } = this.#options;
    const listeners = [...which, ...(web ? ["--web-listen", `127.0.0.1:${this.webPort}`] : [])];
    const service = this.spawn("serve", ...listeners, "--redis", this.redis.url, ...this.peerArgs, ...serve);
    this.services.set(name, service);
    await service.prints(new RegExp(`"service":"${name === "all" ? "publisher" : name}".*"listening"`));
    return service;
  }

  agentDir(id: string): string {
    return join(this.root, "agents", id);
  }

  /** Starts an agent, which joins if it has not. It does not wait for it. */
  spawnAgent(id: string, ...args: string[]): Process {
    const agent = this.track(
      startMuster(["agent", "--dir", this.agentDir(id), "--id", id, "--join", this.joinToken, ...args], {
        env: cleanEnv(this.env),
      }),
    );
    this.agents.set(id, agent);
    return agent;
  }

  /** Returns once it is connected. */
  async startAgent(id: string, ...args: string[]): Promise<Process> {
    const agent = this.spawnAgent(id, ...args);
    await agent.prints(/"msg":"connected"/);
    return agent;
  }

  async untilOnline(id: string, online = true): Promise<void> {
    await until(
      `${id} to be ${online ? "online" : "away"}`,
      async () => (await this.client.members(id)).members[0]?.online === online,
    );
  }

  /** All that the mesh's services and agents have logged, dead ones included. */
  get logs(): string {
    return this.#everStarted
      .filter(({ child }) => child.spawnargs.some((arg) => ["serve", "agent"].includes(arg)))
      .map(({ stderr }) => stderr)
      .join("");
  }

  async stop(): Promise<void> {
    await this.client?.close();
    // SIGINT has an agent stop its commands too.
    await Promise.all([...this.agents.values()].map((agent) => agent.stop("SIGINT")));
    await Promise.all([...this.#everStarted, this.redis?.process].map((process) => process?.stop("SIGKILL")));
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Has a process stopped along with the mesh. */
  track(process: Process): Process {
    this.#everStarted.push(process);
    return process;
  }

  async #start(): Promise<void> {
    const { agents = [], split, layOut, redisDir = join(this.root, "redis") } = this.#options;
    const ports = await Promise.all(serviceNames.map(async (name) => [name, await freePort()]));
    this.ports = Object.fromEntries(ports);
    if (this.#options.web) this.webPort = await freePort();
    if (!layOut) this.redis = await RedisServer.start(redisDir);
    if (this.#options.fakeClock) this.clock = await this.redis.useFakeClock();
    const init = await this.muster("init", "--host", this.address, ...(this.#options.init ?? []));
    if (init.code !== 0) throw new Error(init.stderr);
    if (layOut) await layOut(this);
    else if (!split) await this.startService("all");
    else await Promise.all((split === "all" ? serviceNames : coreServiceNames).map((name) => this.startService(name)));
    this.client = await connect({ dir: this.dir });
    this.joinToken = await until("the mesh to answer", () => this.client.tokens.createJoin());
    await Promise.all(agents.map((id) => this.startAgent(id)));
  }
}
