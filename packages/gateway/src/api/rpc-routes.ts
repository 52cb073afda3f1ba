import type { DescMethodServerStreaming, DescMethodUnary, Message } from "@bufbuild/protobuf";
import { type ConnectRouter, createContextKey, createContextValues, type HandlerContext } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { limits, MusterError } from "@muster/protocol";
import { toConnectError } from "../http/errors.ts";
import { type Exchange, notJson } from "../http/exchange.ts";
import type { Route, Routes } from "../http/router.ts";
import { webSocketPath } from "../http/upgrades.ts";
import { sendLines } from "./json-lines.ts";
import { jsonOptions, type Method, publicMethods } from "./methods.ts";
import { firstOf, type PipelineCalls } from "./pipeline-calls.ts";

/** A blank line this often keeps proxies from closing a quiet stream, and lets a reader notice a dead one. */
const keepAliveMs = 15_000;

/** Every public RPC by the Connect protocol. One that sends a stream also takes plain JSON, and then sends lines. */
export function rpcRoutes(calls: PipelineCalls): Routes {
  const exchanges = new WeakMap<object, Exchange>();
  const exchangeKey = createContextKey<Exchange | undefined>(undefined);

  function register(router: ConnectRouter, method: Method): void {
    async function* respond(message: Message, { values, signal }: HandlerContext): AsyncGenerator<Message> {
      try {
        const responses = calls.responses(method, method.toRequest(message), values.get(exchangeKey) as Exchange, {
          signal,
        });
        for await (const response of responses) yield method.fromResponse(response);
      } catch (error) {
        throw error instanceof MusterError ? toConnectError(error) : error;
      }
    }
    const { descriptor, definition } = method;
    if (definition.responseStream) router.rpc(descriptor as DescMethodServerStreaming, respond);
    else router.rpc(descriptor as DescMethodUnary, (message, context) => firstOf(respond(message, context)));
  }

  const serveConnect = connectNodeAdapter({
    routes(router) {
      for (const method of publicMethods) if (!method.definition.requestStream) register(router, method);
    },
    contextValues: (request) => createContextValues().set(exchangeKey, exchanges.get(request)),
    grpc: false,
    grpcWeb: false,
    // A small body must not grow large, and a secret must not be compressed beside what a member wrote.
    acceptCompression: [],
    readMaxBytes: limits.requestBytes,
    jsonOptions,
  });

  async function* linesOf(method: Method, exchange: Exchange): AsyncGenerator<unknown[]> {
    const request = method.requestFromJson(await exchange.readJson(limits.requestBytes));
    for await (const response of calls.responses(method, request, exchange)) yield [method.responseToJson(response)];
  }

  const routeOf =
    (method: Method): Route =>
    async (exchange) => {
      const { requestStream, responseStream } = method.definition;
      if (requestStream) {
        const needed = method.rpc === "OpenTunnel" ? `gRPC, or a WebSocket to ${webSocketPath}` : "gRPC";
        throw new MusterError("UNIMPLEMENTED", `${method.rpc} takes a stream of requests, so it needs ${needed}`);
      }
      const asLines = responseStream && exchange.contentType === "application/json";
      const connectTypes = responseStream ? /^application\/connect\+(json|proto)$/ : /^application\/(json|proto)$/;
      if (!asLines && !connectTypes.test(exchange.contentType)) throw notJson();
      await calls.admitBody(exchange);
      if (asLines) return sendLines(exchange, linesOf(method, exchange), keepAliveMs);
      exchanges.set(exchange.request, exchange);
      serveConnect(exchange.request, exchange.response);
    };

  return Object.fromEntries(publicMethods.map((method) => [`POST ${method.definition.path}`, routeOf(method)]));
}
