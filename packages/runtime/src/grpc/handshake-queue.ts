import type { Socket } from "node:net";
import type { Server } from "node:tls";
import { mayWaitProtocol } from "@muster/transport";

/** As long as Node gives a whole handshake. */
const helloTimeoutMs = 120_000;
/** A steady flow of new connections must not keep the queue from moving. */
const maxTurnsSkipped = 20;

/**
 * Lets callers in ahead of a returning fleet. Accepting a connection costs little and its handshake much, and Node
 * accepts one connection in each turn of its loop. So this first accepts all that have come, and has each agent wait for
 * a turn of its own. An agent is known by a name among the protocols that its ClientHello offers.
 */
export function queueAgentsHandshakes(server: Server): void {
  const listeners = server.listeners("connection");
  /** With their ClientHellos, in the order in which they came. */
  const waiting = new Map<Socket, Buffer>();
  let hasAccepted = false;
  let isTakingTurns = false;

  function shakeHands(socket: Socket, received: Buffer): void {
    waiting.delete(socket);
    socket.removeAllListeners("data").setTimeout(0).pause().unshift(received);
    for (const listener of listeners) listener.call(server, socket);
  }

  function takeTurn(skipped: number): void {
    const [first] = waiting;
    const mustSkip = hasAccepted && skipped < maxTurnsSkipped;
    if (first && !mustSkip) shakeHands(...first);
    hasAccepted = false;
    isTakingTurns = waiting.size > 0;
    if (isTakingTurns) setImmediate(takeTurn, mustSkip ? skipped + 1 : 0);
  }

  server.removeAllListeners("connection").on("connection", (socket: Socket) => {
    hasAccepted = true;
    socket.setTimeout(helloTimeoutMs, () => socket.destroy());
    socket.on("error", () => {}).once("close", () => waiting.delete(socket));
    // The socket is read while it waits, so that an agent which gives up leaves the queue.
    socket.on("data", (data) => {
      const earlier = waiting.get(socket);
      if (earlier) return shakeHands(socket, Buffer.concat([earlier, data]));
      if (!data.includes(mayWaitProtocol)) return shakeHands(socket, data);
      waiting.set(socket, data);
      if (!isTakingTurns) takeTurn(0);
    });
  });
}
