import { EventEmitter } from "node:events";
import * as grpc from "@grpc/grpc-js";
import { type ApiName, type CallerFrame, definitionOf, invalid, type ServiceFrameInit } from "@muster/protocol";
import { behalfIn, type Identified } from "../caller.ts";
import type { GrpcCall, Handlers } from "../handlers.ts";
import { Outbox, windowBytes } from "./outbox.ts";

type Method = grpc.MethodDefinition<unknown, unknown>;

/** Serves one call as if grpc-js had brought it, and settles when it has ended. */
export type Serve = (
  api: ApiName,
  rpc: string,
  call: GrpcCall,
  respond: grpc.sendUnaryData<unknown> | undefined,
  known: Identified,
) => Promise<void>;

/** As much of one of grpc-js's calls as a ServedCall uses. */
class CarriedCall extends EventEmitter {
  readonly request: unknown;
  readonly metadata = new grpc.Metadata();
  readonly #method: Method;
  readonly #send: (frame: ServiceFrameInit) => void;
  #untaken = 0;
  #onRoom: (() => void) | undefined;

  constructor(method: Method, { request, metadata }: CallerFrame, send: (frame: ServiceFrameInit) => void) {
    super();
    this.#method = method;
    this.#send = send;
    this.request = method.requestDeserialize(request);
    for (const [key, value] of Object.entries(metadata)) this.metadata.set(key, value);
    this.on("error", ({ code, details }) => send({ code, details }));
  }

  readonly respond: grpc.sendUnaryData<unknown> = (error, response) =>
    error ? this.emit("error", error) : this.#send({ response: this.#method.responseSerialize(response), code: 0 });

  getPath(): string {
    return this.#method.path;
  }

  write(message: unknown, onRoom: () => void): void {
    const response = this.#method.responseSerialize(message);
    this.#send({ response });
    this.#onRoom = onRoom;
    this.take(-response.length);
  }

  take(bytes: number): void {
    this.#untaken -= bytes;
    if (this.#untaken < windowBytes) this.#onRoom?.();
  }

  end(): void {
    this.#send({ code: 0 });
  }
}

/** The service's end of TrunkService. `closing` aborts when the service begins to stop. */
export function carryHandler(
  apis: readonly ApiName[],
  serve: Serve,
  closing: AbortSignal,
): Handlers<"TrunkService">["Carry"] {
  const methods = new Map(
    apis.flatMap((api) =>
      Object.entries(definitionOf(api)).map(
        ([rpc, method]) => [`${api}/${rpc}` as string, { api, rpc, method }] as const,
      ),
    ),
  );
  return async (requests, { caller: peer, address, send, signal }) => {
    const outbox = new Outbox<ServiceFrameInit>((frames) => send({ frames }));
    const calls = new Map<number, CarriedCall>();
    closing.addEventListener("abort", () => send({ closing: true }), { signal });
    signal.addEventListener("abort", () => {
      for (const call of calls.values()) call.emit("cancelled");
    });

    function begin(frame: CallerFrame): void {
      const { id } = frame;
      const found = methods.get(frame.method);
      if (found?.method.requestStream) throw invalid(`${frame.method} cannot go through the trunk`);
      if (!found) {
        outbox.add({ id, code: grpc.status.UNIMPLEMENTED, details: `this service has no ${frame.method}` });
        return;
      }
      const { api, rpc, method } = found;
      const call = new CarriedCall(method, frame, (answer) => outbox.add({ id, ...answer }));
      const known = { peer, caller: peer, address, ...behalfIn(call.metadata) };
      calls.set(id, call);
      serve(api, rpc, call as unknown as GrpcCall, method.responseStream ? undefined : call.respond, known).then(() => {
        calls.delete(id);
        // The stream may be ended at any moment now.
        if (closing.aborted) outbox.flush();
      });
    }

    for await (const { frames } of requests) {
      for (const frame of frames) {
        if (frame.method) begin(frame);
        else if (frame.cancel) calls.get(frame.id)?.emit("cancelled");
        else calls.get(frame.id)?.take(frame.taken);
      }
    }
  };
}
