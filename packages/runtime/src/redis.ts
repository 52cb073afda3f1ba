import { checkFormat, type ErrorCode, MusterError, messageOf, sleep } from "@muster/protocol";
import type { Logger } from "pino";
import checkFormatLua from "./lua/check-format.lua";
import { findRedis, type RedisClient, type RedisPlace, type RedisSettings } from "./redis-client.ts";
import { type Blobs, Script } from "./script.ts";

const checkFormatScript = new Script<{ format: number }, string>(checkFormatLua).unreplicated();

/** How long a starting service waits for Redis, which may be starting too. */
const startupWaitMs = 30_000;
const replicaWaitMs = 2000;

/** One service's share of Redis. It runs scripts, and while Redis is away it fails them at once. */
export class RedisConnection {
  readonly #prefix: string;
  readonly #where: string;
  readonly #log: Logger;
  readonly #place: RedisPlace;
  readonly #commands: RedisClient;
  readonly #clients: RedisClient[];
  readonly #timers: NodeJS.Timeout[] = [];
  #lastError: unknown;
  #closed = false;
  /** Set while too few replicas answer. One script at a time then finds out whether they are back. */
  #lagging: { probing: boolean } | undefined;

  constructor(settings: RedisSettings, service: string, log: Logger) {
    this.#place = findRedis(settings);
    this.#prefix = `muster:{${service}}:`;
    this.#where = this.#place.name;
    this.#log = log;
    this.#commands = this.#place.connect();
    this.#clients = [this.#commands];
    this.#commands.on("error", (failure: Error & { lastNodeError?: Error }) => {
      const error = failure.lastNodeError ?? failure;
      if (messageOf(error) !== messageOf(this.#lastError)) log.warn(`cannot reach ${this.#where}: ${messageOf(error)}`);
      this.#lastError = error;
    });
  }

  get ready(): boolean {
    return this.#connected && !this.#lagging;
  }

  get #connected(): boolean {
    return this.#clients.every(({ status }) => status === "ready");
  }

  async open(format: number): Promise<void> {
    await this.#untilReady();
    checkFormat(`the data in ${this.#where}`, await this.run(checkFormatScript, { format }), format);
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
   * `onDoubt` is called each second.
   */
  async subscribe(
    name: string,
    onMessage: (message: string) => void,
    onGap: () => void,
    onDoubt: () => void,
  ): Promise<void> {
    const channel = this.#prefix + name;
    const subscriber = this.#place.connect();
    this.#clients.push(subscriber);
    subscriber.on("error", () => {});
    subscriber.on("message", (_channel, message) => onMessage(message));
    for (const client of this.#clients) client.on("close", onGap);
    await this.#untilReady();
    await subscriber.subscribe(channel);
    subscriber.on("ready", () => subscriber.subscribe(channel).then(onGap, () => subscriber.disconnect(!this.#closed)));
    // A subscriber only listens, so without this it would never notice a dead connection.
    this.#timers.push(setInterval(() => subscriber.ping().catch(() => {}), 2000).unref());
    // A cluster's client moves its subscription from node to node without a word.
    if (subscriber.isCluster) this.#timers.push(setInterval(onDoubt, 1000).unref());
  }

  close(): void {
    this.#closed = true;
    this.#timers.forEach(clearInterval);
    for (const client of this.#clients) client.disconnect();
  }

  async #evaluate<Input extends object, Reply>(
    method: "call" | "callBuffer",
    script: Script<Input, Reply>,
    input: Input,
    blobs?: Blobs,
  ): Promise<Reply> {
    const args = [1, this.#prefix, JSON.stringify(input), ...(blobs?.values ?? [])];
    const send = (command: string, program: string): Promise<unknown> =>
      script.isReplicated && this.#place.replicas > 0
        ? this.#replicated(method, command, [program, ...args])
        : this.#commands[method](command, [program, ...args]);
    try {
      return (await send("evalsha", script.sha1).catch((error: unknown) => {
        if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
        return send("eval", script.source);
      })) as Reply;
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /**
   * Gives a script's reply only once the replicas have all that it wrote and all that it read, so that
   * nothing which leaves the mesh is forgotten in a failover. WAIT covers what came before this
   * connection's last write, hence the SET.
   */
  async #replicated(
    method: "call" | "callBuffer",
    command: string,
    args: (string | number | Buffer)[],
  ): Promise<unknown> {
    const { replicas } = this.#place;
    const short = (): MusterError =>
      new MusterError(
        "UNAVAILABLE",
        `${this.#where} has fewer than ${replicas} replicas that keep up; see --redis-replicas`,
      );
    const lagging = this.#lagging;
    if (lagging?.probing) throw short();
    if (lagging) lagging.probing = true;
    try {
      const pipeline = this.#commands.pipeline()[method](command, args).set(`${this.#prefix}barrier`, "");
      const [[error, reply] = [], , [waitError, count] = []] =
        (await pipeline.wait(replicas, replicaWaitMs).exec()) ?? [];
      if (error ?? waitError) throw error ?? waitError;
      if (!lagging && Number(count) < replicas) this.#log.warn(short().message);
      this.#lagging = Number(count) < replicas ? { probing: false } : undefined;
      if (this.#lagging) throw short();
      return reply;
    } finally {
      if (lagging) lagging.probing = false;
    }
  }

  #explain(cause: unknown): unknown {
    if (cause instanceof MusterError) return cause;
    const message = messageOf(cause);
    if (!(cause instanceof Error) || cause.name !== "ReplyError") {
      return new MusterError("UNAVAILABLE", `the mesh cannot reach ${this.#where}`, { cause });
    }
    const [, code, sentence] = /^MUSTER (\w+) (.*)/s.exec(message) ?? [];
    if (code && sentence) return new MusterError(code as ErrorCode, sentence);
    if (/\bOOM command/.test(message)) {
      return new MusterError("RESOURCE_EXHAUSTED", `${this.#where} has reached its memory limit`, { cause });
    }
    const trouble =
      /\b(MISCONF|LOADING|BUSY|READONLY|NOREPLICAS|MASTERDOWN|NOAUTH|CLUSTERDOWN|TRYAGAIN|MOVED|ASK|UNBLOCKED) .*?(?=\. | script: |$)/.exec(
        message,
      );
    return trouble ? new MusterError("UNAVAILABLE", `${this.#where} refuses to work: ${trouble[0]}`, { cause }) : cause;
  }

  async #untilReady(): Promise<void> {
    const deadline = performance.now() + startupWaitMs;
    while (!this.#connected) {
      const reason = messageOf(this.#lastError ?? "it did not answer");
      if (/WRONGPASS|NOAUTH|invalid password/.test(reason)) {
        throw new MusterError("UNAUTHENTICATED", `${this.#where} wants another password: ${reason}`);
      }
      if (performance.now() > deadline) throw new MusterError("UNAVAILABLE", `cannot reach ${this.#where}: ${reason}`);
      await sleep(10);
    }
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
