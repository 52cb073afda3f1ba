import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Process } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";

/** All hosts share this machine's disk. Each has a folder in here, so that one path can name a file on each. */
export const homesOf = (mesh: TestMesh): string => join(mesh.root, "homes");

/** Starts an agent with a home of its own. Returns once it is connected. */
export function startAgentAtHome(mesh: TestMesh, id: string, ...args: string[]): Promise<Process> {
  const [home, sharedEnv] = [join(homesOf(mesh), id), mesh.env];
  mkdirSync(home, { recursive: true });
  mesh.env = { ...sharedEnv, HOME: home };
  const connected = mesh.startAgent(id, ...args);
  mesh.env = sharedEnv;
  return connected;
}
