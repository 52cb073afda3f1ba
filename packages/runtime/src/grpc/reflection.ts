import type * as grpc from "@grpc/grpc-js";
import type { EnumTypeDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { type ApiName, fullNameOf } from "@muster/protocol";
import descriptors from "@muster/protocol/descriptors" with { type: "json" };

const rpc = "ServerReflectionInfo";

type Loaded = { readonly method: grpc.MethodDefinition<unknown, unknown>; readonly handle: (call: unknown) => void };

/**
 * Lets grpcurl list, describe and call the API with no .proto file at hand. Indexing the descriptors
 * would be a quarter of a service's start, so that waits for the first caller.
 */
export function addReflection(server: grpc.Server, apis: readonly ApiName[]): void {
  let versions: Map<string, Loaded> | undefined;
  for (const version of ["v1", "v1alpha"]) {
    const path = `/grpc.reflection.${version}.ServerReflection/${rpc}`;
    const loaded = (): Loaded => {
      versions ??= load(apis);
      return versions.get(path) as Loaded;
    };
    const method = {
      path,
      requestStream: true,
      responseStream: true,
      requestDeserialize: (bytes: Buffer) => loaded().method.requestDeserialize(bytes),
      responseSerialize: (response: unknown) => loaded().method.responseSerialize(response),
    } as Loaded["method"];
    server.addService({ [rpc]: method }, { [rpc]: (call: unknown) => loaded().handle(call) });
  }
}

/** It is given buf's descriptors: proto-loader's own have no comments, and break on the well-known types. */
function load(apis: readonly ApiName[]): Map<string, Loaded> {
  const files = { fileDescriptorProtos: descriptors.map((file): Buffer => Buffer.from(file, "base64")) };
  const services = [...apis.map(fullNameOf), "grpc.health.v1.Health"];
  const versions = new Map<string, Loaded>();
  new ReflectionService({ all: files as EnumTypeDefinition }, { services }).addToServer({
    addService(definition, implementation) {
      const method = definition[rpc] as Loaded["method"];
      versions.set(method.path, { method, handle: implementation[rpc] as Loaded["handle"] });
    },
  });
  return versions;
}
