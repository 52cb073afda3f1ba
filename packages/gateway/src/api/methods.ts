import {
  create,
  createFileRegistry,
  type DescMethod,
  fromBinary,
  fromJson,
  type JsonValue,
  type Message,
  toBinary,
  toJson,
} from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema, FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { type JsonObject, messageOf } from "@muster/base";
import { type ApiName, definitionOf, fullNameOf, invalid, type RpcDefinition } from "@muster/protocol";
import descriptors from "@muster/protocol/descriptors" with { type: "json" };
import { isPublic, rpcTable, ruleOf } from "@muster/runtime";

/** A mistyped field, such as `dryrun`, must not be ignored. A response has every field but unset messages. */
export const jsonOptions = { ignoreUnknownFields: false, alwaysEmitImplicit: true };

const file = descriptors.map((text) => fromBinary(FileDescriptorProtoSchema, Buffer.from(text, "base64")));
const registry = createFileRegistry(create(FileDescriptorSetSchema, { file }));

/**
 * A public RPC. Connect and protobuf's JSON mapping work on protobuf-es's messages, and the handlers on protobufjs's, so
 * a message passes between the two as bytes.
 */
export class Method {
  readonly api: ApiName;
  readonly rpc: string;
  readonly descriptor: DescMethod;
  readonly definition: RpcDefinition;

  constructor(api: ApiName, descriptor: DescMethod) {
    this.api = api;
    this.rpc = descriptor.name;
    this.descriptor = descriptor;
    this.definition = definitionOf(api)[descriptor.name] as RpcDefinition;
  }

  get needsToken(): boolean {
    return ruleOf(this.api, this.rpc)?.access !== "anyone";
  }

  toRequest(message: Message): unknown {
    return orInvalid(() => this.definition.requestDeserialize(Buffer.from(toBinary(this.descriptor.input, message))));
  }

  fromResponse(response: unknown): Message {
    return fromBinary(this.descriptor.output, this.definition.responseSerialize(response));
  }

  requestFromJson(json: JsonObject): unknown {
    return this.toRequest(orInvalid(() => fromJson(this.descriptor.input, json, jsonOptions)));
  }

  responseToJson(response: unknown): JsonValue {
    return toJson(this.descriptor.output, this.fromResponse(response), jsonOptions);
  }
}

/** Every RPC that a token may call, or that needs none. */
export const publicMethods: readonly Method[] = (Object.keys(rpcTable) as ApiName[]).flatMap((api) =>
  (registry.getService(fullNameOf(api))?.methods ?? [])
    .filter(({ name }) => isPublic(ruleOf(api, name)?.access ?? "service"))
    .map((descriptor) => new Method(api, descriptor)),
);

export function methodOf(api: ApiName, rpc: string): Method {
  return publicMethods.find((method) => method.api === api && method.rpc === rpc) as Method;
}

function orInvalid<Result>(convert: () => Result): Result {
  try {
    return convert();
  } catch (error) {
    throw invalid(messageOf(error));
  }
}
