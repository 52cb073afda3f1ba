import type { Mesh } from "@muster/client";
import type { Address } from "@muster/transport";

/** What a development mesh needs from the command that runs it. */
export interface DevHost {
  /** The built `muster` command, which the agents run. */
  readonly commandPath: string;
  /** Makes the CA and the credentials in the mesh's folder, or keeps those that are there. */
  initMesh(address: Address): Promise<unknown>;
  /** Starts all the services in this process. Returns the function that stops them. */
  startServices(settings: { server: string; redisUrl: string; logPath: string }): Promise<() => Promise<void>>;
  /** Called once every agent is connected. */
  onReady(mesh: Mesh, server: string): Promise<void>;
  warn(message: string): void;
}
