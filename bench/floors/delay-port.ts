import { freePort } from "../../test/support/network.ts";
import { Process } from "../../test/support/process.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";

/** A port that leads to `to` with a longer round trip, for as long as the mesh lasts. With no delay there is no relay. */
export async function delayPort(
  mesh: TestMesh,
  to: number,
  delayMs: number,
): Promise<{ port: number; relay?: Process }> {
  if (delayMs === 0) return { port: to };
  const port = await freePort();
  const relay = mesh.track(
    new Process(process.execPath, ["bench/floors/delay.js", ...[delayMs, port, to].map(String)]),
  );
  await relay.prints(/ready/);
  return { port, relay };
}
