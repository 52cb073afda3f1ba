import type { ApiName, Apis, RpcShape } from "@muster/protocol";
import type { Caller } from "./caller.ts";

/** What a handler knows of its call. The pipeline has already admitted the caller. */
export interface Call {
  readonly caller: Caller;
  /** Where the caller is, as `host:port`. */
  readonly address: string;
  /** Aborts when the call is over, for whatever reason. */
  readonly signal: AbortSignal;
  /** The trace context for the calls and the job that this call leads to. */
  readonly traceparent?: string | undefined;
}

export interface BidiCall<Response> extends Call {
  /** Sends at once. The handler must watch `backlog`, or use `write`. */
  send(response: Response): void;
  /** Sends, and waits until the connection has taken the message. */
  write(response: Response): Promise<void>;
  /** How many messages the connection has yet to take. */
  backlog(): number;
  /** Ends the call with an error, from outside the handler's own flow. */
  fail(error: unknown): void;
}

export type Handler<Rpc extends RpcShape> = {
  "one-one": (request: Rpc["request"], call: Call) => Promise<Rpc["responseInit"]>;
  "one-stream": (request: Rpc["request"], call: Call) => AsyncIterable<Rpc["responseInit"]>;
  "stream-one": (requests: AsyncIterable<Rpc["request"]>, call: Call) => Promise<Rpc["responseInit"]>;
  "stream-stream": (requests: AsyncIterable<Rpc["request"]>, call: BidiCall<Rpc["responseInit"]>) => Promise<void>;
}[Rpc["kind"]];

/** One gRPC service, written as plain async functions. */
export type Handlers<Api extends ApiName> = {
  readonly [Rpc in keyof Apis[Api]]: Apis[Api][Rpc] extends RpcShape ? Handler<Apis[Api][Rpc]> : never;
};

/** All that a service serves. An RPC without a handler is refused. */
export type ServedApis = { readonly [Api in ApiName]?: Partial<Handlers<Api>> };
