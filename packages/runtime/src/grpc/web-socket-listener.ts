import { once } from "node:events";
import { createServer } from "node:http";
import type { Duplex } from "node:stream";
import { describeError } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { type Address, formatAddress } from "@muster/transport";
import { createWebSocketStream, WebSocketServer } from "ws";

/** No TLS record is larger, though a sender may put several in one message. */
const largestMessageBytes = 8 * 1024 * 1024;

/**
 * Takes WebSockets on any path, over plain HTTP from a reverse proxy. Each carries the mesh's own TLS. Returns what
 * closes it.
 */
export async function listenForWebSockets(
  address: Address,
  onConnection: (stream: Duplex) => void,
): Promise<() => void> {
  const server = createServer((_request, response) => response.writeHead(426, { upgrade: "websocket" }).end());
  const sockets = new WebSocketServer({ server, perMessageDeflate: false, maxPayload: largestMessageBytes });
  sockets.on("error", () => {});
  sockets.on("connection", (socket) => {
    const stream = createWebSocketStream(socket).on("error", () => {});
    // Otherwise gRPC never notices.
    socket.once("close", () => stream.destroy());
    onConnection(stream);
  });
  await once(server.listen(address), "listening").catch((cause: unknown) => {
    throw new MusterError(
      "FAILED_PRECONDITION",
      `cannot listen on ${formatAddress(address)}: ${describeError(cause)}`,
      {
        cause,
      },
    );
  });
  return () => {
    server.close();
    for (const socket of sockets.clients) socket.terminate();
  };
}
