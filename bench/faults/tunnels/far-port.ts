import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { SeededData } from "./data.ts";
import type { FarEnd } from "./far-process.ts";
import type { PlannedTunnel } from "./plan.ts";
import { FlowReader, writeFlow } from "./streams.ts";

/** The server that one tunnel to a port leads to. */
export class FarPort {
  readonly #server = createServer({ allowHalfOpen: true }, (socket) => void this.#serve(socket));
  readonly #plan: PlannedTunnel;
  readonly #data: SeededData;
  readonly #reader: FlowReader;
  readonly #sockets = new Set<Socket>();
  #starts = 0;
  #sawEndOfInput = false;

  constructor(plan: PlannedTunnel, data: SeededData) {
    this.#plan = plan;
    this.#data = data;
    this.#reader = new FlowReader(plan.input);
  }

  get notes(): FarEnd {
    return { starts: this.#starts, input: this.#reader.arrived, sawEndOfInput: this.#sawEndOfInput };
  }

  /** Connections from which it has yet to read an end or a failure. */
  get connections(): number {
    return this.#sockets.size;
  }

  async listen(): Promise<number> {
    if (!this.#server.listening) await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return (this.#server.address() as AddressInfo).port;
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #serve(socket: Socket): Promise<void> {
    const { stdout, stop } = this.#plan;
    this.#starts++;
    this.#sockets.add(socket.on("error", () => {}));
    // After a short read, libuv reports a reset as an end. A socket that was reset has no peer.
    socket.once("end", () => {
      this.#sawEndOfInput = socket.remoteAddress !== undefined;
    });
    void writeFlow(socket, this.#data.of(stdout), stdout).then((isWhole) => isWhole && !stop && socket.end());
    await this.#reader.readAll(socket);
    this.#sockets.delete(socket.unref());
  }
}
