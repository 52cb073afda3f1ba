import { join } from "node:path";
import { type Address, Channel, largestMessageBytes, type ServiceName, sleep } from "@muster/protocol";
import type { Logger } from "pino";
import type { Authenticate } from "./caller.ts";
import { type Identity, readIdentity } from "./identity.ts";
import { RedisConnection } from "./redis.ts";
import { Server, type ServerOptions } from "./server.ts";

/** The same for all four services. Each reads what it needs. */
export interface ServiceConfig {
  /** The mesh's folder. A service reads only the subfolder that has its name. */
  readonly dir: string;
  readonly listen: Address;
  /** Where the services that this one calls listen. */
  readonly peers: Readonly<Record<Exclude<ServiceName, "publisher">, string>>;
  readonly redisUrl: string;
  /** For a URL that has none. */
  readonly redisPassword?: string | undefined;
  /** How long a member whose link dropped may take to return. */
  readonly graceMs: number;
  /** How long a job is kept after it ends. */
  readonly retentionMs: number;
  /** How long a sensitive job's arguments and output are kept after it ends. */
  readonly sensitiveRetentionMs: number;
  /** How long calls in flight may take to finish at shutdown. */
  readonly drainMs: number;
  readonly debugSocket: boolean;
  readonly log: Logger;
}

export type Retention = Pick<ServiceConfig, "retentionMs" | "sensitiveRetentionMs">;

export interface RunningService {
  readonly address: Address;
  /** Drains the calls in flight, then releases everything. Safe to call twice. */
  close(): Promise<void>;
}

/** What a service builds itself from. Everything that it opens here is closed with it. */
export class ServiceScope {
  readonly name: ServiceName;
  readonly config: ServiceConfig;
  /** The service's own folder. */
  readonly dir: string;
  readonly identity: Identity;
  readonly log: Logger;
  readonly #stopped = new AbortController();
  readonly #closers: (() => void)[] = [];
  readonly #tasks: Promise<void>[] = [];

  constructor(name: ServiceName, config: ServiceConfig) {
    this.name = name;
    this.config = config;
    this.dir = join(config.dir, name);
    this.identity = readIdentity(this.dir);
    this.log = config.log.child({ service: name });
  }

  /** Connects to Redis, and checks that this service's keys have the format that it knows. */
  async redis(format: number): Promise<RedisConnection> {
    const redis = new RedisConnection(this.config.redisUrl, this.name, this.log, this.config.redisPassword);
    this.#closers.push(() => redis.close());
    await redis.open(format);
    return redis;
  }

  channel(service: keyof ServiceConfig["peers"]): Channel {
    const { ca, ...identity } = this.identity;
    const channel = new Channel({ address: this.config.peers[service], service, ca, identity });
    this.#closers.push(() => channel.close());
    return channel;
  }

  /** Runs a loop that ends, or throws, when its signal aborts. */
  background(task: (signal: AbortSignal) => Promise<void>): void {
    const { signal } = this.#stopped;
    const finished = task(signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    this.#tasks.push(finished);
  }

  /** Does some upkeep again and again. A failure waits for the next round. */
  every(intervalMs: number, what: string, work: () => Promise<void>): void {
    this.background(async (signal) => {
      for (;;) {
        await sleep(intervalMs, signal);
        await work().catch((error: unknown) => this.log.debug({ err: error }, `could not ${what}`));
      }
    });
  }

  async close(): Promise<void> {
    this.#stopped.abort();
    await Promise.all(this.#tasks);
    for (const close of this.#closers) close();
  }
}

export interface ServiceParts {
  readonly apis: ServerOptions["apis"];
  readonly authenticate: Authenticate;
  /** Whether it has what it needs to answer calls. */
  healthy(): boolean;
}

/** Builds a service and serves it. */
export async function startService(
  name: ServiceName,
  config: ServiceConfig,
  build: (scope: ServiceScope) => Promise<ServiceParts>,
): Promise<RunningService> {
  const scope = new ServiceScope(name, config);
  let server: Server | undefined;
  const close = async (): Promise<void> => {
    await server?.close(config.drainMs);
    await scope.close();
  };
  try {
    const { healthy, ...parts } = await build(scope);
    const maxRequestBytes = name === "publisher" ? 4 * 1024 * 1024 : largestMessageBytes;
    server = new Server({ name, identity: scope.identity, log: scope.log, maxRequestBytes, ...parts });
    const address = await server.listen(config.listen);
    if (config.debugSocket) await server.listenForDebugging(join(scope.dir, "debug", "grpc.sock"));
    server.setHealthy(healthy());
    scope.every(250, "check health", async () => server?.setHealthy(healthy()));
    scope.log.info({ ...address }, "listening");
    return { address, close };
  } catch (error) {
    await close();
    throw error;
  }
}
