import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type * as Library from "@muster/client";
import { scratchDir } from "../../test/support/muster.ts";
import { Process } from "../../test/support/process.ts";

/** Opens a connection of its own, which is closed along with the mesh. */
export type Connect = () => Promise<Library.Mesh>;

/** Runs `muster dev` from the `dist` of some build. `connect` uses that build's library too. */
export async function withDevMesh<Result>(
  build: string,
  agents: number,
  use: (connect: Connect) => Promise<Result>,
): Promise<Result> {
  const library: typeof Library = await import(pathToFileURL(join(build, "client.js")).href);
  const dir = scratchDir();
  const args = ["dev", "--dir", dir, "--port", "0", "--agents", String(agents)];
  const dev = new Process(process.execPath, [join(build, "muster.js"), ...args]);
  const clients: Library.Mesh[] = [];
  try {
    await dev.prints(/^ready: /m, 120_000);
    return await use(async () => {
      const client = await library.connect({ dir });
      clients.push(client);
      return client;
    });
  } finally {
    await Promise.all(clients.map((client) => client.close()));
    await dev.stop("SIGINT");
    rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}
