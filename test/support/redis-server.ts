import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { FakeClock } from "./fake-clock.ts";
import { freePort } from "./network.ts";
import { cleanEnv, Process } from "./process.ts";
import { program, uses } from "./programs.ts";

await uses("redis-server");

/** A real Redis on loopback, set up as muster ships it, that can be killed and started again. */
export class RedisServer {
  readonly dir: string;
  readonly port: number;
  process!: Process;
  #clock: FakeClock | undefined;
  readonly #more: (port: number) => object;

  private constructor(dir: string, port: number, more: (port: number) => object) {
    this.#more = more;
    this.dir = dir;
    this.port = port;
  }

  /** `more` gives settings that win over the usual ones. */
  static async start(dir: string, more: (port: number) => object = () => ({})): Promise<RedisServer> {
    mkdirSync(dir, { recursive: true });
    const server = new RedisServer(dir, await freePort(), more);
    await server.start();
    return server;
  }

  get url(): string {
    return `redis://127.0.0.1:${this.port}`;
  }

  async start(changes: object = {}): Promise<void> {
    const settings = {
      port: this.port,
      bind: "127.0.0.1",
      dir: this.dir,
      save: "",
      appendonly: "yes",
      appendfsync: "always",
      ...this.#more(this.port),
      ...changes,
    };
    const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, ...[value].flat().map(String)]);
    this.process = new Process(await program("redis-server"), args, { env: cleanEnv(this.#clock?.env) });
    await this.process.prints(/ready to accept connections/i);
  }

  /** Starts it again, with a clock that can be stepped. */
  async useFakeClock(): Promise<FakeClock> {
    this.#clock = await FakeClock.create(this.dir);
    await this.process.stop();
    await this.start();
    return this.#clock;
  }

  /**
   * Does what SIGTERM does. Redis's handler of that signal reads the clock, for which libfaketime allocates memory, and so
   * deadlocks if the signal came in the middle of an allocation.
   */
  async shutDown(): Promise<void> {
    // The connection closes with no answer.
    await this.call("SHUTDOWN").catch(() => {});
    await this.process.finished;
  }

  /** The last is the one that is being appended to. */
  appendOnlyFiles(): string[] {
    const names = readdirSync(this.dir, { recursive: true, encoding: "utf8" });
    return names
      .filter((name) => name.endsWith(".aof"))
      .sort()
      .map((name) => join(this.dir, name));
  }

  /** All that was ever written. */
  appendOnlyText(): string {
    return this.appendOnlyFiles()
      .map((path) => readFileSync(path, "latin1"))
      .join("");
  }

  /** Sends one command on a connection of its own. */
  async call(command: string, ...args: (string | number)[]): Promise<unknown> {
    const client = new Redis(this.url, { protocol: 2, retryStrategy: () => null }).on("error", () => {});
    return client.call(command, ...args).finally(() => client.disconnect());
  }
}
