import {
  type ApiName,
  type CallerFrame,
  definitionOf,
  errorCodes,
  invalid,
  type RpcDefinition,
  type ServiceFrameInit,
} from "@muster/protocol";
import { encodeErrorInfo } from "@muster/transport";
import { delegatedCaller, type Identified, type ReadHeader } from "../calls/caller.ts";
import type { Handlers } from "../calls/handlers.ts";
import type { CallResult, IncomingCall } from "../calls/incoming-call.ts";
import { callWindowBytes, FrameBatcher } from "./frames.ts";

interface Method {
  readonly api: ApiName;
  readonly rpc: string;
  readonly definition: RpcDefinition;
}

/** One of the calls on a shared stream. */
class MultiplexedCall implements IncomingCall {
  readonly api: ApiName;
  readonly rpc: string;
  readonly address: string;
  readonly header: ReadHeader;
  readonly identified: Identified;
  readonly request: unknown;
  cancel = (): void => {};
  readonly #definition: RpcDefinition;
  readonly #send: (frame: ServiceFrameInit) => void;
  #unreadBytes = 0;
  #onTaken: (() => void) | undefined;

  constructor(
    { api, rpc, definition }: Method,
    { request, metadata }: CallerFrame,
    stream: Identified,
    send: (frame: ServiceFrameInit) => void,
  ) {
    this.api = api;
    this.rpc = rpc;
    this.address = stream.address;
    this.header = (name) => metadata[name];
    this.identified = { ...stream, ...delegatedCaller(this.header) };
    this.request = definition.requestDeserialize(request);
    this.#definition = definition;
    this.#send = send;
  }

  onCancel(listener: () => void): void {
    this.cancel = listener;
  }

  write(message: unknown, onTaken: () => void): void {
    const response = this.#definition.responseSerialize(message);
    this.#send({ response });
    this.#unreadBytes += response.length;
    this.#onTaken = onTaken;
    this.acknowledge(0);
  }

  /** The caller has read so many more bytes. */
  acknowledge(bytes: number): void {
    this.#unreadBytes -= bytes;
    if (this.#unreadBytes >= callWindowBytes) return;
    this.#onTaken?.();
    this.#onTaken = undefined;
  }

  end(result: CallResult): void {
    if ("error" in result) {
      const { code, message } = result.error;
      const errorInfo = encodeErrorInfo(result.error);
      this.#send({ code: errorCodes.indexOf(code), details: message.toWellFormed(), errorInfo });
    } else {
      const { responseStream, responseSerialize } = this.#definition;
      this.#send({ code: 0, response: responseStream ? undefined : responseSerialize(result.response) });
    }
  }
}

/**
 * The service's end of TrunkService. It has `serve` serve each call. `closing` aborts when the service begins to stop.
 */
export function demultiplexer(
  apis: readonly ApiName[],
  serve: (call: IncomingCall) => Promise<void>,
  closing: AbortSignal,
): Handlers<"TrunkService">["Carry"] {
  const methods = new Map<string, Method>(
    apis.flatMap((api) =>
      Object.entries(definitionOf(api)).map(([rpc, definition]) => [`${api}/${rpc}`, { api, rpc, definition }]),
    ),
  );
  return async (requests, { caller: peer, address, send, signal }) => {
    const batcher = new FrameBatcher<ServiceFrameInit>((frames) => send({ frames }));
    const calls = new Map<number, MultiplexedCall>();
    closing.addEventListener("abort", () => send({ closing: true }), { signal });
    signal.addEventListener("abort", () => {
      for (const call of calls.values()) call.cancel();
    });

    function begin(frame: CallerFrame): void {
      const { id } = frame;
      const method = methods.get(frame.method);
      if (method?.definition.requestStream) throw invalid(`${frame.method} takes a stream, and cannot be multiplexed`);
      if (!method) {
        batcher.add({ id, code: errorCodes.indexOf("UNIMPLEMENTED"), details: `this service has no ${frame.method}` });
        return;
      }
      const stream = { peer, caller: peer, address };
      const call = new MultiplexedCall(method, frame, stream, (answer) => batcher.add({ id, ...answer }));
      calls.set(id, call);
      serve(call).then(() => {
        calls.delete(id);
        // A stopping service ends the stream as soon as its last call has ended.
        if (closing.aborted) batcher.flush();
      });
    }

    for await (const { frames } of requests) {
      for (const frame of frames) {
        if (frame.method) begin(frame);
        else if (frame.cancel) calls.get(frame.id)?.cancel();
        else calls.get(frame.id)?.acknowledge(frame.taken);
      }
    }
  };
}
