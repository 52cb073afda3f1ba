import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { describeError } from "@muster/base";
import { hasCode, MusterError } from "@muster/protocol";
import { abortConnection, whenDataEnds } from "@muster/transport";
import type { Tunnel } from "./tunnel.ts";

/** A port on this machine's loopback, each of whose connections is a tunnel. */
export interface Forward {
  readonly localPort: number;
  /** Stops listening, and closes the connections. */
  close(): Promise<void>;
}

export interface ListenOptions {
  readonly port: number;
  /** If that port is taken, or is root's, listen on any that is free. */
  readonly orAnyPort: boolean;
  /** Closes it. */
  readonly signal: AbortSignal;
  open(signal: AbortSignal): Promise<Tunnel>;
  onFailure(error: MusterError): void;
}

export async function listen({ port, orAnyPort, signal, open, onFailure }: ListenOptions): Promise<Forward> {
  const connections = new Map<Socket, Promise<void>>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const carried = carry(socket, open).catch(onFailure);
    connections.set(
      socket,
      carried.finally(() => connections.delete(socket)),
    );
  });
  const bind = (wanted: number): Promise<unknown> => once(server.listen(wanted, "127.0.0.1"), "listening");
  await bind(port)
    .catch((error: unknown) => (orAnyPort && hasCode(error, "EADDRINUSE", "EACCES") ? bind(0) : Promise.reject(error)))
    .catch((cause: unknown) => {
      throw new MusterError("FAILED_PRECONDITION", `cannot listen on 127.0.0.1:${port}: ${describeError(cause)}`, {
        cause,
      });
    });
  server.on("error", (cause) =>
    onFailure(new MusterError("RESOURCE_EXHAUSTED", `cannot accept: ${describeError(cause)}`)),
  );

  async function close(): Promise<void> {
    signal.removeEventListener("abort", close);
    server.close();
    for (const socket of connections.keys()) abortConnection(socket);
    await Promise.all(connections.values());
  }
  signal.addEventListener("abort", close);
  return { localPort: (server.address() as AddressInfo).port, close };
}

/** Throws if the tunnel does not open, or is cut short by anything but its own connection. */
async function carry(socket: Socket, open: ListenOptions["open"]): Promise<void> {
  const left = new AbortController();
  socket.on("error", () => {});
  socket.once("close", (hadError) => (hadError || !socket.readableEnded || !socket.writableFinished) && left.abort());
  whenDataEnds(socket, (reset) => {
    if (reset === undefined) return;
    left.abort();
    socket.destroy();
  });
  const tunnel = await open(left.signal).catch((error: unknown) => {
    if (left.signal.aborted) return undefined;
    abortConnection(socket);
    throw error;
  });
  if (tunnel === undefined) return;
  if (left.signal.aborted) tunnel.destroy();
  left.signal.addEventListener("abort", () => tunnel.destroy());
  tunnel.once("error", () => (tunnel.readableEnded ? socket.destroySoon() : abortConnection(socket)));
  socket.pipe(tunnel).pipe(socket);
  const { reason, error } = await tunnel.ended;
  if (reason === "finished" || reason === "caller_left") return;
  throw new MusterError(reason === "revoked" ? "UNAUTHENTICATED" : "ABORTED", `a connection ended: ${error}`);
}
