import type * as grpc from "@grpc/grpc-js";
import type { EnumTypeDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import type { ApiName } from "@muster/protocol";
import descriptors from "@muster/protocol/descriptors" with { type: "json" };

/**
 * Lets grpcurl list, describe and call the API with no .proto file at hand. It is given buf's
 * descriptors: proto-loader's own have no comments, and break on the well-known types.
 */
export function addReflection(server: grpc.Server, apis: readonly ApiName[]): void {
  const files = { fileDescriptorProtos: descriptors.map((file): Buffer => Buffer.from(file, "base64")) };
  const services = [...apis.map((api) => `muster.v1.${api}`), "grpc.health.v1.Health"];
  new ReflectionService({ all: files as EnumTypeDefinition }, { services }).addToServer(server);
}
