import { Notifier } from "@muster/base";
import { type ApiName, type Apis, limits, type RpcShape } from "@muster/protocol";
import type { CallResult, IncomingCall, Serve } from "@muster/runtime";
import type { Exchange } from "../http/exchange.ts";
import type { Cookies } from "../sign-in/cookies.ts";
import { type Method, methodOf } from "./methods.ts";
import { StreamLimits } from "./stream-limits.ts";

type Shape<Api extends ApiName, Rpc extends keyof Apis[Api]> = Extract<Apis[Api][Rpc], RpcShape>;

interface CallSettings {
  /** The token or session to call with, or null for none. Default: the request's header, or else its cookie. */
  readonly secret?: string | null;
  /** Ends the call early. */
  readonly signal?: AbortSignal;
}

/** The part of a call that its transport supplies, if that carries a stream each way. */
interface TwoWayTransport extends Pick<IncomingCall, "request" | "onCancel" | "write" | "end"> {
  /** Called before the limits on streams apply, and before any request is read. */
  onAuthorized(): void;
}

/** Parsing a larger body takes long enough that a stranger must not be able to ask for it. */
const maxUnauthenticatedBytes = 32 * 1024;

/** Hands HTTP requests to the call pipeline, which then treats them as it does gRPC's. */
export class PipelineCalls {
  readonly #serve: Serve;
  readonly #cookies: Cookies;
  readonly #stopping: AbortSignal;
  readonly #streams = new StreamLimits();

  constructor(serve: Serve, cookies: Cookies, stopping: AbortSignal) {
    this.#serve = serve;
    this.#cookies = cookies;
    this.#stopping = stopping;
  }

  /** Call this before a request's body is read. */
  async admitBody(exchange: Exchange): Promise<void> {
    exchange.checkLength(limits.requestBytes);
    if (Number(exchange.header("content-length")) <= maxUnauthenticatedBytes) return;
    await this.call("ContextService", "WhoAmI", {}, exchange);
  }

  /** The responses of a call: one, unless the RPC sends a stream. The handler waits until each has been taken. */
  async *responses(method: Method, request: unknown, exchange: Exchange, settings: CallSettings = {}): AsyncGenerator {
    const { api, rpc, definition } = method;
    const written: { readonly response: unknown; readonly onTaken: () => void }[] = [];
    const news = new Notifier();
    let [result, cancel]: [CallResult | undefined, () => void] = [undefined, () => {}];
    // A watcher would hold up a shutdown for the whole time to drain, and can resume elsewhere.
    const stopping = rpc.startsWith("Watch") ? this.#stopping : undefined;
    const signals = [exchange.signal, settings.signal, stopping].filter((signal) => signal !== undefined);
    const onAbort = (): void => {
      cancel();
      news.notify();
    };
    const check = (): void => signals.find(({ aborted }) => aborted)?.throwIfAborted();
    check();
    void this.#serve({
      api,
      rpc,
      request,
      ...this.#originOf(exchange, settings),
      admit: (caller) => definition.responseStream && this.#streams.admit(caller, exchange.signal),
      onCancel(listener) {
        cancel = listener;
      },
      write(response, onTaken) {
        written.push({ response, onTaken });
        news.notify();
      },
      end(given) {
        result = given;
        news.notify();
      },
    });
    for (const signal of signals) signal.addEventListener("abort", onAbort);
    try {
      for (; ; await news.wait()) {
        check();
        for (const { response, onTaken } of written.splice(0)) {
          yield response;
          onTaken();
        }
        const ended = result as CallResult | undefined;
        if (ended === undefined) continue;
        if ("error" in ended) throw ended.error;
        if (!definition.responseStream) yield ended.response;
        return;
      }
    } finally {
      for (const signal of signals) signal.removeEventListener("abort", onAbort);
      cancel();
    }
  }

  /** Begins a call of an RPC that takes a stream and sends one. */
  serveBothWays({ api, rpc }: Method, exchange: Exchange, { onAuthorized, ...transport }: TwoWayTransport): void {
    void this.#serve({
      api,
      rpc,
      ...this.#originOf(exchange, {}),
      ...transport,
      admit: (caller) => {
        onAuthorized();
        this.#streams.admit(caller, exchange.signal);
      },
    });
  }

  /** For the gateway's own routes: a call with typed messages. */
  async *stream<Api extends ApiName, Rpc extends keyof Apis[Api] & string>(
    api: Api,
    rpc: Rpc,
    request: Shape<Api, Rpc>["requestInit"],
    exchange: Exchange,
    settings?: CallSettings,
  ): AsyncGenerator<Shape<Api, Rpc>["response"]> {
    const method = methodOf(api, rpc);
    const { requestSerialize, requestDeserialize, responseSerialize, responseDeserialize } = method.definition;
    for await (const response of this.responses(
      method,
      requestDeserialize(requestSerialize(request)),
      exchange,
      settings,
    )) {
      yield responseDeserialize(responseSerialize(response)) as Shape<Api, Rpc>["response"];
    }
  }

  /** The same for an RPC with one response. */
  call<Api extends ApiName, Rpc extends keyof Apis[Api] & string>(
    api: Api,
    rpc: Rpc,
    request: Shape<Api, Rpc>["requestInit"],
    exchange: Exchange,
    settings?: CallSettings,
  ): Promise<Shape<Api, Rpc>["response"]> {
    return firstOf(this.stream(api, rpc, request, exchange, settings));
  }

  #originOf(exchange: Exchange, settings: CallSettings): Pick<IncomingCall, "address" | "header"> {
    const authorization = this.#authorizationOf(exchange, settings);
    return {
      address: exchange.address,
      header: (name) => (name === "authorization" ? authorization : exchange.header(name)),
    };
  }

  #authorizationOf(exchange: Exchange, { secret: given }: CallSettings): string | undefined {
    if (given === undefined && exchange.header("authorization") !== undefined) return exchange.header("authorization");
    const secret = given === undefined ? this.#cookies.read("session", exchange) : given;
    return secret ? `Bearer ${secret}` : undefined;
  }
}

export async function firstOf<Item>(items: AsyncIterable<Item>): Promise<Item> {
  for await (const item of items) return item;
  throw new Error("a call ended with no response");
}
