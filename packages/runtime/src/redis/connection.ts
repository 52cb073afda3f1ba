import { messageOf, sleep } from "@muster/base";
import { checkFormat, hasCode, MusterError } from "@muster/protocol";
import type { Logger } from "pino";
import checkFormatLua from "../lua/check-format.lua";
import {
  countListeners,
  findRedis,
  gatherWrites,
  isEnding,
  type RedisClient,
  type RedisSettings,
  type RedisTarget,
} from "./client.ts";
import { explainRedisError, hasRedisCode, isDatabaseRefused } from "./errors.ts";
import { ReplicatedWriter } from "./replicated-writer.ts";
import { type Blobs, keysOf, Script, type ScriptCall } from "./script.ts";
import { SteadyClock, tickIntervalMs, tickScript } from "./steady-clock.ts";

const checkFormatScript = new Script<{ format: number }, string>(checkFormatLua).unreplicated();

/** How long a starting service waits for Redis, which may be starting too. */
const startupWaitMs = 30_000;
const refusedPollMs = 250;
/** Three times the longest that a replica waits between its attempts to connect. */
const reconnectMs = 1500;

/** One service's share of Redis. It runs scripts, and while Redis is away it fails them at once. */
export class RedisConnection {
  readonly #prefix: string;
  readonly #where: string;
  readonly #log: Logger;
  readonly #target: RedisTarget;
  readonly #commands: RedisClient;
  readonly #writer: ReplicatedWriter | undefined;
  readonly #clients: RedisClient[];
  readonly #clock = new SteadyClock();
  readonly #timers: NodeJS.Timeout[] = [];
  #format = 0;
  #subscribedAt = 0;
  #lastError: unknown;
  #closed = false;

  constructor(settings: RedisSettings, service: string, log: Logger) {
    this.#target = findRedis(settings);
    this.#prefix = `muster:{${service}}:`;
    this.#where = this.#target.name;
    this.#log = log;
    this.#commands = this.#target.connect();
    this.#writer = this.#target.replicas > 0 ? new ReplicatedWriter(this.#target, this.#prefix, log) : undefined;
    this.#clients = this.#writer ? [this.#commands, this.#writer.client.on("error", () => {})] : [this.#commands];
    this.#commands.on("error", (failure: Error & { lastNodeError?: Error }) => {
      const error = failure.lastNodeError ?? failure;
      // The rest of that handshake then fails too, which says less.
      if (isDatabaseRefused(this.#lastError) && isEnding(this.#commands)) return;
      if (messageOf(error) !== messageOf(this.#lastError)) log.warn(`cannot reach ${this.#where}: ${messageOf(error)}`);
      this.#lastError = error;
    });
  }

  get ready(): boolean {
    return this.#connected && !this.#writer?.isLagging;
  }

  get #connected(): boolean {
    return this.#clients.every(({ status }) => status === "ready");
  }

  /** A store that is empty gets `format`. One in a format from `oldestFormat` on is taken as it is. */
  async open(format: number, oldestFormat = format): Promise<void> {
    this.#format = format;
    const found = await this.#whenReady(() => this.run(checkFormatScript, { format }));
    if (!(Number(found) >= oldestFormat && Number(found) < format)) {
      checkFormat(`the data in ${this.#where}`, found, format);
    }
    await this.#whenReady(() => this.#tick());
    this.#timers.push(setInterval(() => this.#tick().catch(() => {}), tickIntervalMs).unref());
    await this.#warnOfWeakSettings();
    this.#commands.on("ready", () => {
      this.#lastError = undefined;
      this.#log.info(`${this.#where} is back`);
      // It may have come back empty.
      this.run(checkFormatScript, { format }).catch(() => {});
    });
  }

  /** Runs a script. Its reply's strings are decoded as UTF-8. */
  run<Input extends object, Reply>(script: Script<Input, Reply>, input: Input, blobs?: Blobs): Promise<Reply> {
    return this.#evaluate("call", script, input, blobs);
  }

  /** Runs a script whose reply's strings stay Buffers. */
  runBinary<Input extends object, Reply>(script: Script<Input, Reply>, input: Input): Promise<Reply> {
    return this.#evaluate("callBuffer", script, input);
  }

  /**
   * Hears what scripts publish on one of the service's channels. `onGap` is called whenever a
   * message may have been missed, or Redis may have restarted. Where that cannot be known,
   * `onPoll` is called at least once a second.
   */
  async subscribe(
    name: string,
    onMessage: (message: string) => void,
    onGap: () => void,
    onPoll: () => void,
  ): Promise<void> {
    const channel = this.#prefix + name;
    const subscriber = this.#target.connect();
    this.#clients.push(subscriber);
    subscriber.on("error", () => {});
    subscriber.on("message", (_channel, message) => onMessage(message));
    for (const client of this.#clients) client.on("close", onGap);
    // Newer releases of Redis take no subscription while they are full. Until one does, the readers poll.
    let isRefused = false;
    const subscribe = async (): Promise<void> => {
      isRefused = await subscriber.subscribe(channel, this.#formatChannel).then(
        () => false,
        (error: unknown) => hasRedisCode(error, "OOM") || Promise.reject(error),
      );
      this.#subscribedAt = performance.now();
    };
    await this.#whenReady(subscribe);
    subscriber.on("ready", () => subscribe().then(onGap, () => subscriber.disconnect(!this.#closed)));
    this.#timers.push(setInterval(() => isRefused && subscribe().then(onPoll, () => {}), refusedPollMs).unref());
    // A subscriber only listens, so without this it would never notice a dead connection.
    this.#timers.push(setInterval(() => subscriber.ping().catch(() => {}), 2000).unref());
    // A cluster's client moves its subscription from node to node without a word.
    if (subscriber.isCluster) this.#timers.push(setInterval(onPoll, 1000).unref());
  }

  /**
   * How many of the service's running replicas do not write this release's format. The first release announces nothing,
   * but each of its replicas subscribes to the channel `name`. A later replica subscribes to a channel for its format
   * as well, so the difference between the two channels' listeners is the answer.
   */
  async countOtherReleases(name: string): Promise<number> {
    // If Redis has just restarted, the others may not be back yet.
    await sleep(Math.max(0, this.#subscribedAt + reconnectMs - performance.now()));
    const [all = 0, same = 0] = await countListeners(this.#commands, [this.#prefix + name, this.#formatChannel]);
    if (same === 0) throw new MusterError("UNAVAILABLE", `the mesh has no subscription in ${this.#where}`);
    return all - same;
  }

  get #formatChannel(): string {
    return `${this.#prefix}format:${this.#format}`;
  }

  close(): void {
    this.#closed = true;
    this.#timers.forEach(clearInterval);
    this.#writer?.close();
    for (const client of this.#clients) client.disconnect();
  }

  async #tick(): Promise<void> {
    this.#clock.catchUp(await this.run(tickScript, this.#clock.tick));
  }

  async #evaluate<Input extends object, Reply>(
    method: ScriptCall["method"],
    script: Script<Input, Reply>,
    input: Input,
    blobs?: Blobs,
  ): Promise<Reply> {
    const json = JSON.stringify(input);
    const writer = script.isReplicated ? this.#writer : undefined;
    // Neither of the two refusals that lead to another attempt has let the script write anything.
    for (let isCached = true, isFull = false; ; ) {
      const [command, program] = isCached ? (["evalsha", script.sha1] as const) : (["eval", script.source] as const);
      const values = [json, this.#clock.nowMs ?? "", isFull ? "full" : "", ...(blobs?.values ?? [])];
      const args = [program, ...keysOf(this.#prefix), ...values];
      try {
        gatherWrites(this.#commands);
        return (await (writer?.send({ method, command, args }) ?? this.#commands[method](command, args))) as Reply;
      } catch (error) {
        if (isCached && hasRedisCode(error, "NOSCRIPT")) isCached = false;
        else if (!isFull && !script.isNewWork && hasRedisCode(error, "OOM")) isFull = true;
        else throw explainRedisError(error, this.#where);
      }
    }
  }

  /** Does a step of starting, as soon as Redis is there and takes commands. */
  async #whenReady<Result>(step: () => Promise<Result>): Promise<Result> {
    for (const deadline = performance.now() + startupWaitMs; ; await sleep(10)) {
      try {
        if (!this.#connected) throw this.#whyNotConnected();
        return await step();
      } catch (cause) {
        const error = explainRedisError(cause, this.#where);
        if (!hasCode(error, "UNAVAILABLE") || performance.now() > deadline) throw error;
      }
    }
  }

  #whyNotConnected(): MusterError {
    const reason = messageOf(this.#lastError ?? "it did not answer");
    if (hasRedisCode(this.#lastError, "WRONGPASS", "NOAUTH"))
      return new MusterError("UNAUTHENTICATED", `${this.#where} wants another password: ${reason}`);
    if (isDatabaseRefused(this.#lastError))
      return new MusterError(
        "FAILED_PRECONDITION",
        `${this.#where} refuses the database that its URL names: ${reason}`,
      );
    return new MusterError("UNAVAILABLE", `cannot reach ${this.#where}: ${reason}`);
  }

  async #warnOfWeakSettings(): Promise<void> {
    const wanted = { appendonly: "yes", appendfsync: "always", "maxmemory-policy": "noeviction" };
    for (const [name, value] of Object.entries(wanted)) {
      // Hosted Redis often has no CONFIG command.
      const [, found] = (await this.#commands.config("GET", name).catch(() => [])) as string[];
      if (found !== undefined && found !== value) {
        this.#log.warn(`${this.#where} has "${name} ${found}"; without "${name} ${value}" results can be lost`);
      }
    }
  }
}
