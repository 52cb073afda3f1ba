import type { Readable, Writable } from "node:stream";
import * as grpc from "@grpc/grpc-js";
import { type ApiName, type Apis, errorCodes, MusterError, type RpcShape } from "@muster/protocol";
import { errorTrailer, writeMessage } from "@muster/transport";
import type { Logger } from "pino";
import type { Caller } from "./caller.ts";

/** What a handler knows of its call. The access table has already admitted the caller. */
export interface Call {
  readonly caller: Caller;
  /** Where the caller is, as `host:port`. */
  readonly address: string;
  /** Aborts when the call is over, for whatever reason. */
  readonly signal: AbortSignal;
  /** For the calls and the job that this one leads to. */
  readonly traceparent?: string | undefined;
}

type Origin = Omit<Call, "signal">;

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

type Handler<Rpc extends RpcShape> = {
  "one-one": (request: Rpc["request"], call: Call) => Promise<Rpc["responseInit"]>;
  "one-stream": (request: Rpc["request"], call: Call) => AsyncIterable<Rpc["responseInit"]>;
  "stream-one": (requests: AsyncIterable<Rpc["request"]>, call: Call) => Promise<Rpc["responseInit"]>;
  "stream-stream": (requests: AsyncIterable<Rpc["request"]>, call: BidiCall<Rpc["responseInit"]>) => Promise<void>;
}[Rpc["kind"]];

/** One gRPC service, written as plain async functions. */
export type Handlers<Api extends ApiName> = {
  readonly [Rpc in keyof Apis[Api]]: Apis[Api][Rpc] extends RpcShape ? Handler<Apis[Api][Rpc]> : never;
};

/** Whichever of its four call objects grpc-js passed. Each kind uses only the part that it has. */
export type GrpcCall = grpc.ServerUnaryCall<unknown, unknown> & Readable & Writable;

/** One call in flight. However its handler ends, the caller gets one status and the process goes on. */
export class ServedCall {
  readonly kind: RpcShape["kind"];
  readonly #call: GrpcCall;
  readonly #respond: grpc.sendUnaryData<unknown> | undefined;
  readonly #log: Logger;
  readonly #over = new AbortController();

  constructor(kind: RpcShape["kind"], call: GrpcCall, respond: grpc.sendUnaryData<unknown> | undefined, log: Logger) {
    this.kind = kind;
    this.#call = call;
    this.#respond = respond;
    this.#log = log;
    call.once("cancelled", () => this.#over.abort(callEnded));
  }

  succeed(response: unknown): void {
    if (this.#over.signal.aborted) return;
    this.#over.abort(callEnded);
    if (this.#respond) this.#respond(null, response);
    else this.#call.end();
  }

  fail(error: unknown): void {
    if (this.#over.signal.aborted) return;
    if (!(error instanceof MusterError)) this.#log.error({ err: error, rpc: this.#call.getPath() }, "a handler failed");
    const { code, message, reason = "1" } = error instanceof MusterError ? error : unexpected;
    const metadata = new grpc.Metadata();
    metadata.set(errorTrailer, reason);
    const status = { code: errorCodes.indexOf(code), details: message.toWellFormed(), metadata };
    this.#over.abort(error);
    if (this.#respond) this.#respond(status);
    else this.#call.emit("error", status);
  }

  async invoke(handler: unknown, origin: Origin): Promise<unknown> {
    const call = this.#call;
    const { signal } = this.#over;
    signal.throwIfAborted();
    const as = <Kind extends RpcShape["kind"]>(_kind: Kind) => handler as Handler<RpcShape & { kind: Kind }>;
    const context: Call = { ...origin, signal };
    // Without this option, leaving the loop would destroy the stream before its status is sent.
    const requests = (): AsyncIterable<unknown> => call.iterator({ destroyOnReturn: false });

    switch (this.kind) {
      case "one-one":
        return as(this.kind)(call.request, context);
      case "stream-one":
        return as(this.kind)(requests(), context);
      case "one-stream":
        for await (const response of as(this.kind)(call.request, context)) await writeMessage(call, response, signal);
        return;
      case "stream-stream":
        return as(this.kind)(requests(), {
          ...context,
          send: (response) => void (signal.aborted || call.write(response)),
          write: (response) => writeMessage(call, response, signal),
          backlog: () => call.writableLength,
          fail: (error) => this.fail(error),
        });
    }
  }
}

const callEnded = new MusterError("CANCELLED", "the call has ended");
// The cause stays in the log: it could hold anything.
const unexpected = new MusterError("INTERNAL", "the service failed unexpectedly, and its log has the cause");
