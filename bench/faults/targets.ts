import { coreServiceNames } from "@muster/protocol";
import { freePort } from "../../test/support/network.ts";
import type { Process } from "../../test/support/process.ts";
import { startHaproxy } from "../../test/support/servers.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";

/** A process that faults are aimed at, and the way to start it again. */
export interface FaultTarget {
  readonly name: string;
  process: Process;
  start(): Promise<Process>;
  /** Stops it cleanly, in place of SIGTERM. */
  shutDown?(): Promise<void>;
}

/** Redis, and every service but automation. */
export function serversOf(mesh: TestMesh): FaultTarget[] {
  const redis = {
    name: "redis",
    process: mesh.redis.process,
    start: () => mesh.redis.start().then(() => mesh.redis.process),
    shutDown: () => mesh.redis.shutDown(),
  };
  const services = coreServiceNames.map((name) => ({
    name,
    process: mesh.services.get(name) as Process,
    start: () => mesh.startService(name),
  }));
  return [redis, ...services];
}

/** Starts them behind a load balancer, at the address where the publisher looks for the service. */
export async function startAutomationReplicas(mesh: TestMesh, count: number): Promise<FaultTarget[]> {
  const ports = await Promise.all(Array.from({ length: count }, () => freePort()));
  const replicas = ports.map(async (port) => {
    const start = (): Promise<Process> => mesh.startService("automation", port);
    return { name: "automation", process: await start(), start };
  });
  await startHaproxy(mesh, new Map([[mesh.ports.automation, ports]]));
  return Promise.all(replicas);
}

/** Starts a second publisher, and a load balancer for the two. `ports` are the first's, the second's and the balancer's. */
export async function startSecondPublisher(mesh: TestMesh): Promise<{ replica: FaultTarget; ports: number[] }> {
  const [first, port, balanced] = [mesh.services.get("publisher") as Process, await freePort(), await freePort()];
  const start = (): Promise<Process> => mesh.startService("publisher", port);
  const replica = { name: "publisher", process: await start(), start };
  // `serversOf` looks for the first one there.
  mesh.services.set("publisher", first);
  await startHaproxy(mesh, new Map([[balanced, [mesh.ports.publisher, port]]]));
  return { replica, ports: [mesh.ports.publisher, port, balanced] };
}
