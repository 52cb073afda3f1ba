import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectTls, type TLSSocket } from "node:tls";
import { tlsNameOf } from "./credentials.ts";
import type { Way } from "./way.ts";

export type HandshakeStep = "TCP" | "tunnel" | "TLS";

const timeoutMs = 15_000;

/**
 * Opens TLS to the publisher without demanding that its certificate hold, for a caller that wants to look
 * at that. Nothing may be sent on it. `onStep` is told of each step as it begins.
 */
export async function shakeHands(
  way: Way,
  {
    signal,
    onStep,
    ...options
  }: Pick<ConnectionOptions, "ca"> & { signal?: AbortSignal; onStep?: (step: HandshakeStep) => void },
): Promise<TLSSocket> {
  onStep?.("TCP");
  const socket = connect(way.first);
  const timer = setTimeout(() => socket.destroy(new Error("it did not answer in time")), timeoutMs);
  try {
    await once(socket, "connect", { signal });
    if (way.tunnel) onStep?.("tunnel");
    const stream = ((await way.tunnel?.(socket)) ?? socket) as Socket;
    onStep?.("TLS");
    const secure = connectTls({
      ...options,
      socket: stream,
      servername: tlsNameOf("publisher"),
      ALPNProtocols: ["h2"],
      rejectUnauthorized: false,
    });
    secure.once("close", () => socket.destroy());
    await once(secure, "secureConnect", { signal });
    return secure;
  } catch (error) {
    socket.destroy();
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    clearTimeout(timer);
  }
}
