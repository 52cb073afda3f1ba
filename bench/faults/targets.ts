import { coreServiceNames } from "@muster/protocol";
import type { Process } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";

/** A process that faults are aimed at, and the way to start it again. */
export interface FaultTarget {
  readonly name: string;
  process: Process;
  start(): Promise<Process>;
}

/** Redis and the four services. */
export function serversOf(mesh: TestMesh): FaultTarget[] {
  const redis = {
    name: "redis",
    process: mesh.redis.process,
    start: () => mesh.redis.start().then(() => mesh.redis.process),
  };
  const services = coreServiceNames.map((name) => ({
    name,
    process: mesh.services.get(name) as Process,
    start: () => mesh.startService(name),
  }));
  return [redis, ...services];
}
