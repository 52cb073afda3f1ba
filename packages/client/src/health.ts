import { failAsTooOld } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { toIsoTime } from "./fields.ts";

/** How the mesh looks from the publisher that answered. Times are RFC 3339. */
export interface Health {
  /** Whether each thing that the publisher needs is serving, by a name such as `file` or `file/redis`. */
  readonly parts: Readonly<Record<string, "serving" | "not_serving" | "unknown">>;
  readonly version: string;
  readonly certificateExpiresAt: string;
  readonly caExpiresAt: string;
}

export async function readHealth(connection: Connection): Promise<Health> {
  const { parts, version, certificateExpiresAt, caExpiresAt } = await connection
    .repeat((call) => connection.publisher.GetHealth({}, call))
    .catch(failAsTooOld("reading the mesh's health"));
  const states = Object.entries(parts).map(([name, state]) => [name, state.toLowerCase()]);
  return {
    parts: Object.fromEntries(states),
    version,
    certificateExpiresAt: toIsoTime(certificateExpiresAt) ?? "",
    caExpiresAt: toIsoTime(caExpiresAt) ?? "",
  };
}
