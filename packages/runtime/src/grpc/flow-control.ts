import type { Http2SecureServer } from "node:http2";
import type { Server } from "@grpc/grpc-js";
import { http2WindowBytes } from "@muster/transport";

// HTTP/2's default window of 64 KiB holds an upload over a 20 ms link to about 2 MiB a second, and
// grpc-js has an option for it on the client only. This file alone reaches into its server.

/** The kernel cuts it to net.core.somaxconn. With Node's 511, a returning fleet overflows it, and is reset. */
const acceptQueue = 65_535;

interface ServerInternals {
  readonly commonServerOptions: { settings?: { initialWindowSize: number } };
  readonly http2Servers: ReadonlyMap<Http2SecureServer & { _handle?: { listen(queue: number): void } }, unknown>;
}

/** Call before the server binds. */
export function widenStreams(server: Server): void {
  (server as unknown as ServerInternals).commonServerOptions.settings = { initialWindowSize: http2WindowBytes };
}

/** Node's servers, one for each address that it has bound. */
export function listenersOf(server: Server) {
  return [...(server as unknown as ServerInternals).http2Servers.keys()];
}

/** Call once it has bound. */
export function widenConnections(server: Server): void {
  for (const listener of listenersOf(server)) {
    listener.on("session", (session) => session.destroyed || session.setLocalWindowSize(http2WindowBytes));
    listener._handle?.listen(acceptQueue);
  }
}
