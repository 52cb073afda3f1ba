import type * as grpc from "@grpc/grpc-js";
import protobuf from "protobufjs/light.js";
import type { Apis } from "./generated/apis.ts";
import type * as api from "./generated/index.ts";
import schema from "./generated/schema.json" with { type: "json" };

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

/** protobufjs compiles a message's codec when that is first used, so a command pays only for those that it needs. */
const root = protobuf.Root.fromJSON(schema as unknown as protobuf.INamespace);

// These must match the options that scripts/generate.js gives the type generator.
const asObjects = { longs: Number, enums: String, defaults: true, oneofs: true };

function codec<Init extends object, Whole>(name: string) {
  const type = root.lookupType(name.includes(".") ? name : `muster.v1.${name}`);
  return {
    encode: (message: Init) => type.encode(type.fromObject(message)).finish() as Buffer,
    decode: (bytes: Buffer) => type.toObject(type.decode(bytes), asObjects) as Whole,
  };
}

export type RpcDefinition = grpc.MethodDefinition<unknown, unknown>;

const definitions = new Map<ApiName, Readonly<Record<string, RpcDefinition>>>();

/** A gRPC service as grpc-js takes it: each RPC's path, kind and codecs, by the RPC's name. */
export function definitionOf(api: ApiName): Readonly<Record<string, RpcDefinition>> {
  const definition =
    definitions.get(api) ??
    Object.fromEntries(root.lookupService(`muster.v1.${api}`).methodsArray.map((rpc) => [rpc.name, define(api, rpc)]));
  definitions.set(api, definition);
  return definition;
}

function define(api: ApiName, rpc: protobuf.Method): RpcDefinition {
  const [request, response] = [codec(rpc.requestType), codec(rpc.responseType)];
  return {
    path: `/muster.v1.${api}/${rpc.name}`,
    requestStream: rpc.requestStream ?? false,
    responseStream: rpc.responseStream ?? false,
    requestSerialize: request.encode as RpcDefinition["requestSerialize"],
    requestDeserialize: request.decode,
    responseSerialize: response.encode as RpcDefinition["responseSerialize"],
    responseDeserialize: response.decode,
  };
}

interface Messages {
  Invocation: [api.InvocationInit, api.Invocation];
  "google.rpc.Status": [api.StatusInit, api.Status];
  "google.rpc.ErrorInfo": [api.ErrorInfoInit, api.ErrorInfo];
  JobSpec: [api.JobSpecInit, api.JobSpec];
  Outcome: [api.OutcomeInit, api.Outcome];
}

/** Encodes and decodes a message outside any call, such as one that is kept in storage. */
export function codecOf<Name extends keyof Messages>(name: Name) {
  return codec<Messages[Name][0], Messages[Name][1]>(name);
}
