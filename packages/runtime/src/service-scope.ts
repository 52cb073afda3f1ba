import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { sleep } from "@muster/base";
import type { ServiceName } from "@muster/protocol";
import { type Address, Channel } from "@muster/transport";
import type { Logger } from "pino";
import type { ServiceConfig } from "./config.ts";
import { type HealthParts, partsOfPeer } from "./health.ts";
import { type Identity, readIdentity } from "./identity.ts";
import { RedisConnection } from "./redis/connection.ts";

/** Services are near each other, and a download that stalls holds this much in the publisher. */
const peerWindowBytes = 1024 * 1024;

/** Gives a service its settings, connections and background tasks, and closes them all when the service stops. */
export class ServiceScope {
  readonly name: ServiceName;
  readonly config: ServiceConfig;
  /** The service's own folder. */
  readonly dir: string;
  /** Replaced when its certificate is renewed. */
  identity: Identity;
  /** Where it listens, once it does. */
  address: Address | undefined;
  readonly log: Logger;
  readonly #needs = new Map<string, () => HealthParts>();
  readonly #stopped = new AbortController();
  readonly #closers: (() => void)[] = [];
  readonly #tasks: Promise<void>[] = [];

  constructor(name: ServiceName, config: ServiceConfig) {
    this.name = name;
    this.config = config;
    this.dir = join(config.dir, name);
    this.identity = readIdentity(this.dir);
    this.log = config.log.child({ service: name });
    // Each background task listens to it.
    setMaxListeners(0, this.#stopped.signal);
  }

  /** Connects to Redis, and checks that this service's keys have a format that it knows. */
  async redis(format: number, oldestFormat = format): Promise<RedisConnection> {
    const redis = new RedisConnection(this.config.redis, this.name, this.log);
    this.#closers.push(() => redis.close());
    await redis.open(format, oldestFormat);
    this.needs("redis", () => redis.ready);
    return redis;
  }

  /** Connects to one replica of a service. The caller closes the channel. */
  dial(service: ServiceName, address: string): Channel {
    const { ca } = this.identity;
    return new Channel({ address, service, ca, identity: () => this.identity, receiveWindowBytes: peerWindowBytes });
  }

  /** Connects to a service that this one is healthy without. */
  optionalChannel(service: keyof ServiceConfig["peers"]): Channel {
    const channel = this.dial(service, this.config.peers[service]);
    this.#closers.push(() => channel.close());
    return channel;
  }

  /** Connects to a service that this one needs, and follows its health. */
  channel(service: keyof ServiceConfig["peers"]): Channel {
    const channel = this.optionalChannel(service);
    let parts: HealthParts = { [service]: "UNKNOWN" };
    this.#needs.set(service, () => parts);
    this.background(async (signal) => {
      for (;;) {
        const unknown = Object.keys(parts).map((name) => [name, "UNKNOWN"]);
        parts = { ...Object.fromEntries(unknown), ...(await partsOfPeer(service, channel, signal)) };
        await sleep(parts[service] === "SERVING" ? 2000 : 200, signal);
      }
    });
    return channel;
  }

  onClose(close: () => void): void {
    this.#closers.push(close);
  }

  /** Adds a health check. The service is healthy only while `isWell` returns true. */
  needs(name: string, isWell: () => boolean): void {
    this.#needs.set(name, () => ({ [name]: isWell() ? "SERVING" : "NOT_SERVING" }));
  }

  get parts(): HealthParts {
    return Object.fromEntries([...this.#needs.values()].flatMap((read) => Object.entries(read())));
  }

  get isHealthy(): boolean {
    return Object.values(this.parts).every((status) => status === "SERVING");
  }

  /** Runs a loop that ends, or throws, when its signal aborts. */
  background(task: (signal: AbortSignal) => Promise<void>): void {
    const { signal } = this.#stopped;
    const finished = task(signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    this.#tasks.push(finished);
  }

  /** Does some upkeep periodically. After a failure, it waits for the next interval. */
  every(intervalMs: number, what: string, work: (signal: AbortSignal) => Promise<void>): void {
    this.background(async (signal) => {
      for (;;) {
        await sleep(intervalMs, signal);
        await work(signal).catch((error: unknown) => this.log.debug({ err: error }, `could not ${what}`));
      }
    });
  }

  async close(): Promise<void> {
    this.#stopped.abort();
    await Promise.all(this.#tasks);
    for (const close of this.#closers) close();
  }
}
