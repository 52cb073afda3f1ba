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

/** A TCP relay on loopback, for breaking the link that goes through it. */
export class Cable {
  /** How many bytes it has carried, both ways together. */
  carried = 0;
  /** It is cut once, when it has carried so many. */
  cutAt = Number.POSITIVE_INFINITY;
  /** It goes silent when it has carried so many. */
  silentAt = Number.POSITIVE_INFINITY;
  readonly #server: Server;
  readonly #sockets = new Set<Socket>();
  #silent: "both ways" | "outbound" | undefined;

  private constructor(port: number) {
    this.#server = createServer({ noDelay: true }, (near) => {
      const far = connect({ port, host: "127.0.0.1", noDelay: true });
      this.#carry(near, far, () => this.#silent !== undefined);
      this.#carry(far, near, () => this.#silent === "both ways");
    });
  }

  static async to(port: number): Promise<Cable> {
    const cable = new Cable(port);
    await once(cable.#server.listen(0, "127.0.0.1"), "listening");
    return cable;
  }

  get address(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Ends every connection, and both ends see it. New ones work. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** A partition: nothing passes, not even the news that one end has hung up. `outbound` is from the end that dialled. */
  silence(direction: "both ways" | "outbound" = "both ways"): void {
    this.#silent = direction;
  }

  /** Ends a partition. What was sent meanwhile is gone, and so are the connections. */
  mend(): void {
    this.#silent = undefined;
    this.cut();
  }

  close(): void {
    this.#server.close();
    this.cut();
  }

  #carry(from: Socket, to: Socket, isSilent: () => boolean): void {
    this.#sockets.add(from);
    from.on("error", () => {});
    from.on("data", (chunk) => {
      if (!isSilent() && !to.write(chunk)) from.pause();
      this.carried += chunk.length;
      if (this.carried >= this.silentAt) this.silence();
      if (this.carried < this.cutAt) return;
      this.cutAt = Number.POSITIVE_INFINITY;
      this.cut();
    });
    to.on("drain", () => from.resume());
    from.on("close", () => {
      this.#sockets.delete(from);
      if (!isSilent()) to.end();
    });
  }
}
