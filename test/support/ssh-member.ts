import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { Sshd } from "./sshd.ts";
import type { TestMesh } from "./test-mesh.ts";

/** Gives the mesh of a test file a context with this id, which is this machine over ssh. */
export function sshMember(mesh: () => TestMesh, id: string): void {
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await Sshd.start(join(mesh().root, "sshd"));
    const { user, port, identityFile, knownHostsFile } = sshd;
    await mesh().client.contexts.add(id, `ssh://${user}@127.0.0.1:${port}`, { identityFile, knownHostsFile });
  });
  afterAll(() => sshd?.stop());
}
