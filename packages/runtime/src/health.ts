import type { MethodDefinition } from "@grpc/grpc-js";
import type { CallOptions, Channel } from "@muster/transport";
import { type ServingStatus, service } from "grpc-health-check";

/** By name. UNKNOWN is a service that does not answer. Its own parts are named like "file/redis". */
export type HealthParts = Readonly<Record<string, ServingStatus>>;

type List = (request: object, options: CallOptions) => Promise<{ statuses: Record<string, { status: ServingStatus }> }>;

/**
 * Asks the service at the other end of a channel, through grpc.health.v1, for its own status and that of its
 * dependencies.
 */
export async function healthOf(
  channel: Channel,
  signal?: AbortSignal,
): Promise<{ status: ServingStatus; parts: HealthParts }> {
  const list = channel.method(service.List as MethodDefinition<unknown, unknown>) as List;
  const { statuses } = await list({}, { timeoutMs: 5000, signal });
  const parts = Object.entries(statuses).filter(([name]) => name !== "" && !name.startsWith("muster."));
  return {
    status: statuses[""]?.status ?? "UNKNOWN",
    parts: Object.fromEntries(parts.map(([name, { status }]) => [name, status])),
  };
}

/** The health of a service that this one needs, as parts of this one's. */
export async function partsOfPeer(name: string, channel: Channel, signal: AbortSignal): Promise<HealthParts> {
  const { status, parts } = await healthOf(channel, signal).catch(() => ({ status: "UNKNOWN" as const, parts: {} }));
  return {
    [name]: status,
    ...Object.fromEntries(Object.entries(parts).map(([part, its]) => [`${name}/${part}`, its])),
  };
}
