import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createSecureServer, type Http2SecureServer } from "node:http2";
import type { AddressInfo, Server, Socket } from "node:net";
import { describeError, Notifier } from "@muster/base";
import { hasCode, MusterError } from "@muster/protocol";
import type { Logger, WebConfig } from "@muster/runtime";
import { formatAddress } from "@muster/transport";
import { peerOf, type TrustedProxies } from "./addresses.ts";
import type { Certificate } from "./certificate.ts";
import { Exchange } from "./exchange.ts";
import { responseToUpgrade, type Upgrade, WebRequest } from "./upgrades.ts";

/** Agents' connections come out of the same supply of file descriptors. */
const maxConnections = 4096;
/** For a request's headers, for its body, and for a connection on which nothing is under way. */
const waitMs = 30_000;
/** How long the last responses have to leave at shutdown. */
const flushMs = 500;

interface Connection {
  readonly socket: Socket;
  readonly idleTimer: NodeJS.Timeout;
  /** Those that are under way on it. */
  readonly exchanges: Set<Exchange>;
}

/** The socket's side of HTTP: TLS, bounds on connections and on slow callers, and shutdown. */
export class HttpListener {
  readonly #server: Server;
  /** By the other end's address, which is all that a request of HTTP/2 tells of its socket. */
  readonly #connections = new Map<string, Connection>();
  readonly #stopping = new AbortController();
  readonly #exchangeEnded = new Notifier();
  #exchanges = 0;

  constructor(certificate: Certificate | undefined, log: Logger) {
    // A browser opens only six connections of HTTP/1.1 to one host, so with TLS it gets HTTP/2.
    const settings = { maxConcurrentStreams: 100 };
    this.#server = certificate
      ? createSecureServer({ ...certificate.pems, allowHTTP1: true, Http1IncomingMessage: WebRequest, settings })
      : createServer({ keepAliveTimeout: waitMs, IncomingMessage: WebRequest });
    this.#server.maxConnections = maxConnections;
    this.#server.on("connection", (socket: Socket) => this.#track(socket));
    // Such as running out of file descriptors, which must not end the publisher.
    this.#server.on(
      "error",
      (error) => this.#server.listening && log.warn(`cannot accept HTTP: ${describeError(error)}`),
    );
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Aborts when the publisher begins to stop. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Returns the port that was bound. */
  async listen({ listen, orAnyPort }: WebConfig): Promise<number> {
    const bind = (port: number): Promise<unknown> => once(this.#server.listen(port, listen.host), "listening");
    await bind(listen.port)
      .catch((error: unknown) => (orAnyPort && hasCode(error, "EADDRINUSE") ? bind(0) : Promise.reject(error)))
      .catch((cause: unknown) => {
        const message = `cannot listen on ${formatAddress(listen)}: ${describeError(cause)}`;
        throw new MusterError("FAILED_PRECONDITION", message, { cause });
      });
    return (this.#server.address() as AddressInfo).port;
  }

  handleWith(proxies: TrustedProxies, handle: (exchange: Exchange, stopping: AbortSignal) => void): void {
    const begin = (request: IncomingMessage, response: ServerResponse, upgrade?: Upgrade): void => {
      const peer = peerOf(request.socket);
      const exchange = new Exchange(
        request,
        response,
        proxies.callerOf(peer, request.headers["x-forwarded-for"]?.toString()),
        upgrade,
      );
      const connection = this.#connections.get(formatAddress(peer));
      // In HTTP/2 a request is complete only once its body has been read, even if it has none.
      if (request.method !== "POST") request.resume();
      const bodyTimer = setTimeout(() => request.complete || exchange.cutShort(), waitMs);
      this.#exchanges += 1;
      connection?.exchanges.add(exchange);
      exchange.signal.addEventListener("abort", () => {
        clearTimeout(bodyTimer);
        this.#exchanges -= 1;
        this.#exchangeEnded.notify();
        if (connection?.exchanges.delete(exchange) && connection.exchanges.size === 0) connection.idleTimer.refresh();
      });
      handle(exchange, this.stopping);
    };
    this.#server.on("request", begin).on("upgrade", (request: IncomingMessage, socket: Socket, head: Buffer) => {
      const response = responseToUpgrade(request, socket);
      if (response) begin(request, response, { socket, head });
    });
  }

  use({ pems }: Certificate): void {
    (this.#server as Http2SecureServer).setSecureContext(pems);
  }

  stopAccepting(): void {
    this.#server.close();
    this.#stopping.abort(new MusterError("UNAVAILABLE", "the publisher service is stopping"));
  }

  async close(): Promise<void> {
    const deadline = performance.now() + flushMs;
    while (this.#exchanges > 0 && performance.now() < deadline) {
      await this.#exchangeEnded.wait(undefined, deadline - performance.now());
    }
    for (const { socket } of this.#connections.values()) socket.destroy();
  }

  /** One timer covers a handshake, headers that trickle in, and a connection that is merely left open. */
  #track(socket: Socket): void {
    const address = formatAddress(peerOf(socket));
    const idleTimer = setTimeout(() => connection.exchanges.size === 0 && socket.destroy(), waitMs);
    const connection = { socket, idleTimer, exchanges: new Set<Exchange>() };
    this.#connections.set(address, connection);
    socket.setKeepAlive(true, waitMs).once("close", () => {
      // Node 20 does not close a response that is waiting behind another on its connection.
      for (const exchange of connection.exchanges) exchange.abandon();
      clearTimeout(idleTimer);
      if (this.#connections.get(address) === connection) this.#connections.delete(address);
    });
  }
}
