import type * as grpc from "@grpc/grpc-js";
import type { Apis } from "./generated/apis.ts";
import { muster } from "./generated/codecs.js";
import type * as api from "./generated/index.ts";
import rpcs from "./generated/rpcs.json" with { type: "json" };

export type { Apis };
export type ApiName = keyof Apis;

/** A row of `Apis`. A message is written as its `Init` type, whose fields are optional, and read whole. */
export interface RpcShape {
  kind: `${"one" | "stream"}-${"one" | "stream"}`;
  request: unknown;
  requestInit: unknown;
  response: unknown;
  responseInit: unknown;
}

/** What protobufjs generates for a message. */
interface MessageClass {
  fromObject(object: unknown): unknown;
  toObject(message: unknown, options: object): unknown;
  encode(message: unknown): { finish(): Uint8Array };
  decode(bytes: Uint8Array): unknown;
}

// These must match the options that scripts/generate.js gives the type generator.
const asObjects = { longs: Number, enums: String, defaults: true, oneofs: true };

function codec<Init, Whole>(name: string) {
  const type = muster.v1[name] as MessageClass;
  return {
    encode: (message: Init) => type.encode(type.fromObject(message)).finish() as Buffer,
    decode: (bytes: Buffer) => type.toObject(type.decode(bytes), asObjects) as Whole,
  };
}

interface Rpc {
  readonly requestType: string;
  readonly responseType: string;
  readonly requestStream?: boolean;
  readonly responseStream?: boolean;
}

const definitions = new Map<ApiName, grpc.ServiceDefinition>();

export function definitionOf(name: ApiName): grpc.ServiceDefinition {
  const define = ([rpc, { requestType, responseType, requestStream = false, responseStream = false }]: [
    string,
    Rpc,
  ]) => {
    const [request, response] = [codec(requestType), codec(responseType)];
    const method: grpc.MethodDefinition<unknown, unknown> = {
      path: `/muster.v1.${name}/${rpc}`,
      requestStream,
      responseStream,
      requestSerialize: request.encode,
      requestDeserialize: request.decode,
      responseSerialize: response.encode,
      responseDeserialize: response.decode,
    };
    return [rpc, method];
  };
  const definition = definitions.get(name) ?? Object.fromEntries(Object.entries<Rpc>(rpcs[name]).map(define));
  definitions.set(name, definition);
  return definition;
}

interface StoredMessages {
  Invocation: [api.InvocationInit, api.Invocation];
  Outcome: [api.OutcomeInit, api.Outcome];
}

/** Encodes a message that is kept in storage, where protobuf's rules let later releases read it. */
export function codecOf<Name extends keyof StoredMessages>(name: Name) {
  return codec<StoredMessages[Name][0], StoredMessages[Name][1]>(name);
}
