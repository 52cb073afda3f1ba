import { checkFormat, type ErrorCode, invalid, MusterError, messageOf, sleep } from "@muster/protocol";
import { Redis } from "ioredis";
import type { Logger } from "pino";
import checkFormatLua from "./lua/check-format.lua";
import { type Blobs, Script } from "./script.ts";

const checkFormatScript = new Script<{ format: number }, string>(checkFormatLua);

/** How long a starting service waits for Redis, which may be starting too. */
const startupWaitMs = 30_000;

/** One service's share of Redis. It runs scripts, and while Redis is away it fails them at once. */
export class RedisConnection {
  readonly #prefix: string;
  readonly #where: string;
  readonly #log: Logger;
  readonly #commands: Redis;
  readonly #clients: Redis[];
  #lastError: unknown;
  #closed = false;

  constructor(url: string, service: string, log: Logger, password?: string) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || !["redis:", "rediss:", "unix:"].includes(parsed.protocol)) {
      throw invalid("the Redis URL must look like redis://:PASSWORD@HOST:PORT, rediss://... or unix:///PATH");
    }
    const path = parsed.protocol === "unix:" ? decodeURIComponent(parsed.pathname) : undefined;
    this.#prefix = `muster:{${service}}:`;
    this.#where = `Redis at ${path ?? parsed.host}`;
    this.#log = log;
    const options = {
      password,
      protocol: 2,
      // A script that may have run must not be sent again behind its caller's back, nor wait in a queue.
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      retryStrategy: (attempt: number) => Math.min(attempt * 50, 500),
      connectTimeout: 3000,
      socketTimeout: 5000,
      maxLoadingRetryTime: 200,
      disconnectTimeout: 100,
    } as const;
    this.#commands = path === undefined ? new Redis(url, options) : new Redis({ ...options, path });
    this.#clients = [this.#commands];
    this.#commands.on("error", (error) => {
      if (messageOf(error) !== messageOf(this.#lastError)) log.warn(`cannot reach ${this.#where}: ${messageOf(error)}`);
      this.#lastError = error;
    });
  }

  get ready(): boolean {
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
   * message may have been missed, or Redis may have restarted.
   */
  async subscribe(name: string, onMessage: (message: string) => void, onGap: () => void): Promise<void> {
    const channel = this.#prefix + name;
    const subscriber = this.#commands.duplicate({ autoResubscribe: false });
    this.#clients.push(subscriber);
    subscriber.on("error", () => {});
    subscriber.on("message", (_channel, message) => onMessage(message));
    for (const client of this.#clients) client.on("close", onGap);
    await this.#untilReady();
    await subscriber.subscribe(channel);
    subscriber.on("ready", () => subscriber.subscribe(channel).then(onGap, () => subscriber.disconnect(!this.#closed)));
    // A subscriber only listens, so without this it would never notice a dead connection.
    const pinger = setInterval(() => subscriber.ping().catch(() => {}), 2000).unref();
    subscriber.once("end", () => clearInterval(pinger));
  }

  close(): void {
    this.#closed = true;
    for (const client of this.#clients) client.disconnect();
  }

  async #evaluate<Input extends object, Reply>(
    method: "call" | "callBuffer",
    script: Script<Input, Reply>,
    input: Input,
    blobs?: Blobs,
  ): Promise<Reply> {
    const args = [1, this.#prefix, JSON.stringify(input), ...(blobs?.values ?? [])];
    try {
      return (await this.#commands[method]("evalsha", [script.sha1, ...args]).catch((error: unknown) => {
        if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
        return this.#commands[method]("eval", [script.source, ...args]);
      })) as Reply;
    } catch (error) {
      throw this.#explain(error);
    }
  }

  #explain(cause: unknown): unknown {
    const message = messageOf(cause);
    if (!(cause instanceof Error) || cause.name !== "ReplyError") {
      return new MusterError("UNAVAILABLE", `the mesh cannot reach ${this.#where}`, { cause });
    }
    const [, code, sentence] = /^MUSTER (\w+) (.*)/s.exec(message) ?? [];
    if (code && sentence) return new MusterError(code as ErrorCode, sentence);
    if (/\bOOM command/.test(message)) {
      return new MusterError("RESOURCE_EXHAUSTED", `${this.#where} has reached its memory limit`, { cause });
    }
    const trouble = /\b(MISCONF|LOADING|BUSY|READONLY|NOREPLICAS|MASTERDOWN|NOAUTH) .*?(?=\. | script: |$)/.exec(
      message,
    );
    return trouble ? new MusterError("UNAVAILABLE", `${this.#where} refuses to work: ${trouble[0]}`, { cause }) : cause;
  }

  async #untilReady(): Promise<void> {
    const deadline = performance.now() + startupWaitMs;
    while (!this.ready) {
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
