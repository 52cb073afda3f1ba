import type { MethodDefinition } from "@grpc/grpc-js";
import type { CallOptions, Channel } from "@muster/protocol";
import { service } from "grpc-health-check";

type Check = (request: { service: string }, options: CallOptions) => Promise<{ status: string }>;

/** Asks the service at the other end of a channel, through grpc.health.v1. */
export async function isServing(channel: Channel): Promise<boolean> {
  const check = channel.method(service.Check as MethodDefinition<unknown, unknown>) as Check;
  return (await check({ service: "" }, { timeoutMs: 5000 })).status === "SERVING";
}
