import { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";

/** The one path at which a connection may stop being HTTP. */
export const webSocketPath = "/v1/tunnel";

/** A connection that Node no longer reads as HTTP. */
export interface Upgrade {
  readonly socket: Socket;
  /** What had already arrived after the request. */
  readonly head: Buffer;
}

const asksToUpgrade = new WeakSet<IncomingMessage>();

/**
 * Once a server listens for "upgrade", Node hands it every request that has an Upgrade header, with the body unread.
 * But `curl --http2` and Java's client offer h2c on ordinary requests. Node decides by the request's `upgrade`, so this
 * class keeps that false for all but our WebSocket. Node 20 has no option for it.
 */
export class WebRequest extends IncomingMessage {
  get upgrade(): boolean {
    // Node closes the connection of a CONNECT, as long as that counts as an upgrade.
    return asksToUpgrade.has(this) && (this.method === "CONNECT" || this.#isForWebSocket());
  }

  set upgrade(asks: boolean | null) {
    if (asks) asksToUpgrade.add(this);
    else asksToUpgrade.delete(this);
  }

  #isForWebSocket(): boolean {
    const { method, url = "", headers } = this;
    return method === "GET" && url.split("?")[0] === webSocketPath && headers.upgrade?.toLowerCase() === "websocket";
  }
}

/**
 * Node makes no response for an upgrade. With this one, the request is checked and refused as any other is. Returns
 * nothing, and closes the connection, if an earlier response is still being sent on it.
 */
export function responseToUpgrade(request: IncomingMessage, socket: Socket): ServerResponse | undefined {
  socket.on("error", () => socket.destroy());
  const response = new ServerResponse(request);
  try {
    response.assignSocket(socket);
  } catch {
    socket.destroy();
    return undefined;
  }
  response.shouldKeepAlive = false;
  return response.once("finish", () => socket.destroySoon());
}
