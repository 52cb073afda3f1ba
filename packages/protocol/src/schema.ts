import type * as grpc from "@grpc/grpc-js";
import { google, muster } from "./generated/codecs.js";
import type * as api from "./generated/index.ts";
import { type Apis, fullNames, rpcs } from "./generated/services.ts";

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

interface Rpc {
  readonly requestType: string;
  readonly responseType: string;
  readonly requestStream?: boolean;
  readonly responseStream?: boolean;
}

// The types that scripts/lib/proto-types.js prints assume these options.
const asObjects = { longs: Number, enums: String, defaults: true, oneofs: true };

function codec<Init, Whole>(name: string) {
  // A message is defined when it is first looked up.
  const type = () => (muster.v1[name] ?? muster.internal.v1[name] ?? google.rpc[name]) as MessageClass;
  return {
    encode: (message: Init) => type().encode(type().fromObject(message)).finish() as Buffer,
    decode: (bytes: Buffer) => type().toObject(type().decode(bytes), asObjects) as Whole,
  };
}

/** Such as "muster.v1.FileService". */
export const fullNameOf = (api: ApiName): string => fullNames[api];

export type RpcDefinition = grpc.MethodDefinition<unknown, unknown>;

const definitions = new Map<ApiName, Readonly<Record<string, RpcDefinition>>>();

/** A gRPC service as grpc-js takes it: each RPC's path, kind and codecs, by the RPC's name. */
export function definitionOf(api: ApiName): Readonly<Record<string, RpcDefinition>> {
  const definition =
    definitions.get(api) ??
    Object.fromEntries(Object.entries<Rpc>(rpcs[api]).map(([name, rpc]) => [name, define(api, name, rpc)]));
  definitions.set(api, definition);
  return definition;
}

function define(api: ApiName, name: string, rpc: Rpc): RpcDefinition {
  const [request, response] = [codec(rpc.requestType), codec(rpc.responseType)];
  return {
    path: `/${fullNameOf(api)}/${name}`,
    requestStream: rpc.requestStream ?? false,
    responseStream: rpc.responseStream ?? false,
    requestSerialize: request.encode,
    requestDeserialize: request.decode,
    responseSerialize: response.encode,
    responseDeserialize: response.decode,
  };
}

interface Messages {
  Invocation: [api.InvocationInit, api.Invocation];
  Status: [api.StatusInit, api.Status];
  ErrorInfo: [api.ErrorInfoInit, api.ErrorInfo];
  JobSpec: [api.JobSpecInit, api.JobSpec];
  ScheduleSpec: [api.ScheduleSpecInit, api.ScheduleSpec];
  JobPolicy: [api.JobPolicyInit, api.JobPolicy];
  Segment: [api.SegmentInit, api.Segment];
  Outcome: [api.OutcomeInit, api.Outcome];
}

/** Encodes and decodes a message outside any call, such as one that is kept in storage. */
export function codecOf<Name extends keyof Messages>(name: Name) {
  return codec<Messages[Name][0], Messages[Name][1]>(name);
}
