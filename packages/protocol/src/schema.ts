import type * as grpc from "@grpc/grpc-js";
import { fromJSON, type MessageTypeDefinition } from "@grpc/proto-loader";
import type { Apis } from "./generated/apis.ts";
import type * as api from "./generated/index.ts";
import schema from "./generated/schema.json" with { type: "json" };

// The options must match those that scripts/generate.js gives the type generator.
const definitions = fromJSON(schema as object, { longs: Number, enums: String, defaults: true, oneofs: true });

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

export function definitionOf(name: ApiName): grpc.ServiceDefinition {
  return definitions[`muster.v1.${name}`] as grpc.ServiceDefinition;
}

interface StoredMessages {
  Invocation: [api.InvocationInit, api.Invocation];
  Outcome: [api.OutcomeInit, api.Outcome];
}

/** Encodes a message that is kept in storage, where protobuf's rules let later releases read it. */
export function codecOf<Name extends keyof StoredMessages>(name: Name) {
  const { serialize, deserialize } = definitions[`muster.v1.${name}`] as MessageTypeDefinition<
    StoredMessages[Name][0],
    StoredMessages[Name][1]
  >;
  return { encode: serialize, decode: deserialize };
}
