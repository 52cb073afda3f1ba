import type * as grpc from "@grpc/grpc-js";
import type { ApiName, Apis, MusterError, RpcShape } from "@muster/protocol";
import { writeMessage } from "./streams.ts";

export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  /** Default: 20 s for a unary call, and none for a stream, which keepalive watches. */
  readonly timeoutMs?: number;
  readonly metadata?: Readonly<Record<string, string | undefined>>;
}

/** The caller's end of a bidirectional stream. Leaving the loop over `responses` ends it. */
export interface BidiStream<Request, Response> {
  /** Never waits: each protocol here bounds what it has unanswered. */
  send(request: Request): void;
  /** Sends, and waits until the connection has taken the message. Throws once the call has ended. */
  write(request: Request): Promise<void>;
  readonly responses: AsyncGenerator<Response, void>;
}

type Method<Rpc extends RpcShape> = {
  "one-one": (request: Rpc["requestInit"], options?: CallOptions) => Promise<Rpc["response"]>;
  "one-stream": (request: Rpc["requestInit"], options?: CallOptions) => AsyncGenerator<Rpc["response"], void>;
  "stream-one": (requests: AsyncIterable<Rpc["requestInit"]>, options?: CallOptions) => Promise<Rpc["response"]>;
  "stream-stream": (options?: CallOptions) => BidiStream<Rpc["requestInit"], Rpc["response"]>;
}[Rpc["kind"]];

/** One gRPC service as plain functions: promises for single answers, async iterables for streams. */
export type Stub<Api extends ApiName> = {
  readonly [Rpc in keyof Apis[Api]]: Apis[Api][Rpc] extends RpcShape ? Method<Apis[Api][Rpc]> : never;
};

/** What a call needs from its channel. */
export interface Transport {
  client(): grpc.Client;
  metadata(options: CallOptions): grpc.Metadata;
  explain(error: unknown, wasSent: boolean): MusterError;
}

export const unaryTimeoutMs = 20_000;

/** Turns one of grpc-js's four callback styles into the `Method` of the same kind. */
export function stubMethod(method: grpc.MethodDefinition<unknown, unknown>, transport: Transport): unknown {
  const { client } = transport;
  const rpc = [method.path, method.requestSerialize, method.responseDeserialize] as const;

  const settings = (options: CallOptions, timeoutMs = options.timeoutMs): [grpc.Metadata, grpc.CallOptions] => {
    options.signal?.throwIfAborted();
    return [transport.metadata(options), timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs }];
  };
  // A call has an auth context from the moment that grpc-js has put it on a connection.
  const failure = (error: unknown, call: grpc.ClientUnaryCall, { signal }: CallOptions): unknown =>
    signal?.aborted ? signal.reason : transport.explain(error, call.getAuthContext() !== null);

  /** Ties a call to the caller's signal for as long as it lasts. */
  function cancellable<Call extends grpc.ClientUnaryCall>(call: Call, { signal }: CallOptions): Call {
    const cancel = (): void => call.cancel();
    signal?.addEventListener("abort", cancel);
    call.once("status", () => signal?.removeEventListener("abort", cancel));
    // Errors reach the caller through the callback or the iterator, which may not have started yet.
    return call.on("error", () => {});
  }

  async function* read(call: grpc.ClientReadableStream<unknown>, options: CallOptions): AsyncGenerator<unknown> {
    const status = new Promise<grpc.StatusObject>((resolve) => call.once("status", resolve));
    try {
      for await (const response of call) {
        options.signal?.throwIfAborted();
        yield response;
      }
      if ((await status).code !== 0) throw await status;
    } catch (error) {
      throw failure(error, call, options);
    } finally {
      call.cancel();
    }
  }

  const methods: { [Kind in RpcShape["kind"]]: Method<RpcShape & { kind: Kind }> } = {
    "one-one": (request, options = {}) =>
      new Promise((resolve, reject) => {
        const [metadata, limit] = settings(options, options.timeoutMs ?? unaryTimeoutMs);
        const call: grpc.ClientUnaryCall = client().makeUnaryRequest(
          ...rpc,
          request,
          metadata,
          limit,
          (error, response) => (error ? reject(failure(error, call, options)) : resolve(response)),
        );
        cancellable(call, options);
      }),

    async *"one-stream"(request, options = {}) {
      yield* read(
        cancellable(client().makeServerStreamRequest(...rpc, request, ...settings(options)), options),
        options,
      );
    },

    "stream-one": (requests, options = {}) =>
      new Promise((resolve, reject) => {
        const ended = new AbortController();
        const call: grpc.ClientWritableStream<unknown> = client().makeClientStreamRequest(
          ...rpc,
          ...settings(options),
          (error, response) => {
            if (error) reject(failure(error, call, options));
            else resolve(response);
            ended.abort();
          },
        );
        cancellable(call, options);
        const sendAll = async (): Promise<void> => {
          for await (const request of requests) await writeMessage(call, request, ended.signal);
          call.end();
        };
        sendAll().catch((error: unknown) => {
          reject(error);
          call.cancel();
        });
      }),

    "stream-stream": (options = {}) => {
      const call = cancellable(client().makeBidiStreamRequest(...rpc, ...settings(options)), options);
      const ended = new AbortController();
      call.once("status", () => ended.abort());
      return {
        send: (request) => void call.write(request),
        write: (request) => writeMessage(call, request, ended.signal),
        responses: read(call, options),
      };
    },
  };
  return methods[kindOf(method)];
}

export function kindOf(method: { requestStream: boolean; responseStream: boolean }): RpcShape["kind"] {
  return `${method.requestStream ? "stream" : "one"}-${method.responseStream ? "stream" : "one"}`;
}
