import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectTls, type TLSSocket } from "node:tls";
import { tlsNameOf } from "./credentials.ts";
import type { DialTarget } from "./dial-target.ts";

export type ProbeStep = "TCP" | "tunnel" | "TLS";

const timeoutMs = 15_000;

/**
 * Opens TLS to the publisher without verifying its certificate, for a caller that wants to look
 * at the certificate. Nothing may be sent on the socket. `onStep` is told of each step as it begins.
 */
export async function probeTls(
  target: DialTarget,
  {
    signal,
    onStep,
    ...options
  }: Pick<ConnectionOptions, "ca"> & { signal?: AbortSignal; onStep?: (step: ProbeStep) => void },
): Promise<TLSSocket> {
  onStep?.("TCP");
  const socket = connect(target.firstHop);
  const timer = setTimeout(() => socket.destroy(new Error("it did not answer in time")), timeoutMs);
  try {
    await once(socket, "connect", { signal });
    if (target.tunnel) onStep?.("tunnel");
    const stream = ((await target.tunnel?.(socket)) ?? socket) as Socket;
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
