import { mkdirSync } from "node:fs";
import { Redis } from "ioredis";
import { freePort } from "./network.ts";
import { Process } from "./process.ts";
import { program } from "./programs.ts";

/** A real Redis on loopback, set up as muster ships it, that can be killed and started again. */
export class RedisServer {
  readonly dir: string;
  readonly port: number;
  process!: Process;

  private constructor(dir: string, port: number) {
    this.dir = dir;
    this.port = port;
  }

  static async start(dir: string): Promise<RedisServer> {
    mkdirSync(dir, { recursive: true });
    const server = new RedisServer(dir, await freePort());
    await server.start();
    return server;
  }

  get url(): string {
    return `redis://127.0.0.1:${this.port}`;
  }

  async start(): Promise<void> {
    const settings = {
      port: this.port,
      bind: "127.0.0.1",
      dir: this.dir,
      save: "",
      appendonly: "yes",
      appendfsync: "always",
    };
    const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
    this.process = new Process(await program("redis-server"), args);
    await this.process.prints(/ready to accept connections/i);
  }

  /** Sends one command on a connection of its own. */
  async call(command: string, ...args: (string | number)[]): Promise<unknown> {
    const client = new Redis(this.url, { protocol: 2, retryStrategy: () => null }).on("error", () => {});
    return client.call(command, ...args).finally(() => client.disconnect());
  }
}
