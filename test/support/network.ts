import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { type EventEmitter, once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

/**
 * A TCP port below the kernel's range for outgoing connections, so that it is still free when its server restarts.
 * This process holds the UDP port of the same number until it exits, so no test in any process is given it again.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    const reservation = createSocket("udp4").unref().bind(port, "127.0.0.1");
    if ((await listens(reservation)) && (await isFree(port))) return port;
    reservation.close();
  }
}

async function isFree(port: number): Promise<boolean> {
  const probe = createServer().listen(port, "127.0.0.1");
  if (!(await listens(probe))) return false;
  await once(probe.close(), "close");
  return true;
}

const listens = (socket: EventEmitter): Promise<boolean> => once(socket, "listening").then(Boolean, () => false);

/** A TCP proxy on loopback, with which a test can break the connections that go through it. */
export class TcpProxy {
  /** How many bytes it has forwarded, in both directions together. */
  forwardedBytes = 0;
  /** Calls `cut` once, when `forwardedBytes` reaches this. */
  cutAtBytes = Number.POSITIVE_INFINITY;
  /** Calls `silence` when `forwardedBytes` reaches this. */
  silentAtBytes = Number.POSITIVE_INFINITY;
  readonly #server: Server;
  readonly #sockets = new Set<Socket>();
  #silent: "both ways" | "outbound" | undefined;

  private constructor(port: number) {
    this.#server = createServer({ noDelay: true }, (near) => {
      const far = connect({ port, host: "127.0.0.1", noDelay: true });
      this.#forward(near, far, () => this.#silent !== undefined);
      this.#forward(far, near, () => this.#silent === "both ways");
    });
  }

  static async to(port: number): Promise<TcpProxy> {
    const tcpProxy = new TcpProxy(port);
    await once(tcpProxy.#server.listen(0, "127.0.0.1"), "listening");
    return tcpProxy;
  }

  get address(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Ends every connection, and both ends see it. New ones work. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /**
   * Starts a partition: nothing passes, not even one end's close. `outbound` is the direction from the end that
   * dialled.
   */
  silence(direction: "both ways" | "outbound" = "both ways"): void {
    this.#silent = direction;
  }

  /** Ends a partition. What was sent meanwhile is gone, and so are the connections. */
  restore(): void {
    this.#silent = undefined;
    this.cut();
  }

  close(): void {
    this.#server.close();
    this.cut();
  }

  #forward(from: Socket, to: Socket, isSilent: () => boolean): void {
    this.#sockets.add(from);
    from.on("error", () => {});
    from.on("data", (chunk) => {
      if (!isSilent() && !to.write(chunk)) from.pause();
      this.forwardedBytes += chunk.length;
      if (this.forwardedBytes >= this.silentAtBytes) this.silence();
      if (this.forwardedBytes < this.cutAtBytes) return;
      this.cutAtBytes = Number.POSITIVE_INFINITY;
      this.cut();
    });
    to.on("drain", () => from.resume());
    from.on("close", () => {
      this.#sockets.delete(from);
      if (!isSilent()) to.end();
    });
  }
}
