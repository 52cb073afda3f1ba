import { createReadStream } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "../../test/support/network.ts";
import { Process } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import { succeeded } from "../peers/testbed.ts";
import { chunkBytes, dial, message } from "./bare.js";

/** A running bare.js. It is stopped along with the mesh whose certificates it borrows. */
export class BareServer {
  readonly port: number;
  readonly server: Process;
  readonly #mesh: TestMesh;
  readonly #dir: string;
  readonly #client;

  private constructor(mesh: TestMesh, port: number) {
    this.#mesh = mesh;
    this.#dir = join(mesh.dir, "publisher");
    this.port = port;
    this.server = this.#start("server", port);
    this.#client = dial(this.#dir, port);
  }

  static async start(mesh: TestMesh): Promise<BareServer> {
    const bareServer = new BareServer(mesh, await freePort());
    await bareServer.server.prints(/ready/);
    return bareServer;
  }

  async call(): Promise<void> {
    await promisify(this.#client.echo).call(this.#client, message);
  }

  /** One more process of connections. */
  async addAgents(count: number): Promise<Process> {
    const agents = this.#start("agents", this.port, String(count));
    await agents.prints(/ready/, 600_000);
    return agents;
  }

  /** Returns how many answered. */
  async fanOut(): Promise<number> {
    return Number(await promisify(this.#client.fanOut).call(this.#client, message));
  }

  /** Sends from this process, through the server, to another. `port` may add a delay. */
  async copy(source: string, copy: string, port: number): Promise<void> {
    const client = dial(this.#dir, port);
    const fetch = this.#start("fetch", port, copy);
    await promisify((done) => createReadStream(source, { highWaterMark: chunkBytes }).pipe(client.upload(done)))();
    client.close();
    succeeded(await fetch.finished);
  }

  #start(role: string, port: number, ...more: string[]): Process {
    return this.#mesh.track(
      new Process(process.execPath, ["bench/floors/bare.js", role, this.#dir, String(port), ...more]),
    );
  }
}
