import { MusterError } from "@muster/protocol";
import type { CallResult } from "@muster/runtime";
import { errorJsonOf, HttpError } from "../http/errors.ts";
import type { Route } from "../http/router.ts";
import { JsonWebSocket } from "../http/web-socket.ts";
import { methodOf } from "./methods.ts";
import type { PipelineCalls } from "./pipeline-calls.ts";

const callEnded = new MusterError("CANCELLED", "the call has ended");

/**
 * `GET /v1/tunnel`: TunnelService.OpenTunnel over a WebSocket, since a browser cannot stream a request. The handshake is
 * answered only once the pipeline has authorized the call, so a stranger gets a status and never a socket.
 */
export function tunnelRoute(calls: PipelineCalls): Route {
  const method = methodOf("TunnelService", "OpenTunnel");

  return async (exchange) => {
    const { upgrade } = exchange;
    if (upgrade === undefined) throw new HttpError(426, "INVALID_ARGUMENT", needsWebSocket);
    exchange.signal.throwIfAborted();

    const over = new AbortController();
    let socket: JsonWebSocket | undefined;
    let settle: (result?: CallResult) => void;
    const settled = new Promise<CallResult | undefined>((resolve) => {
      settle = resolve;
    });
    exchange.signal.addEventListener("abort", () => settle());

    /** It never ends by itself, which would mean the end of the input. A WebSocket cannot be closed one way. */
    async function* requests(): AsyncGenerator {
      try {
        while (socket) yield method.requestFromJson(await socket.read(over.signal));
      } catch (error) {
        if (error instanceof MusterError) settle({ error });
        throw error;
      }
    }

    calls.serveBothWays(method, exchange, {
      request: requests(),
      onAuthorized() {
        socket = JsonWebSocket.accept(exchange, upgrade);
      },
      onCancel: (listener) => over.signal.addEventListener("abort", listener),
      write: (response, onTaken) => socket?.send(method.responseToJson(response), onTaken),
      end: (result) => settle(result),
    });

    const result = await settled;
    over.abort(callEnded);
    if (result && "error" in result) {
      if (socket === undefined) throw result.error;
      socket.send({ error: errorJsonOf(result.error) });
    }
    socket?.close();
  };
}

const needsWebSocket =
  "this route takes a WebSocket over HTTP/1.1: a proxy must pass on the Upgrade and Connection headers";
