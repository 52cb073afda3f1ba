import { runToEnd } from "../../../test/support/process.ts";
import { program } from "../../../test/support/programs.ts";
import type { Row } from "../../row.ts";
import { succeeded } from "../testbed.ts";
import type { SaltComparison } from "./comparisons.ts";
import { startIsolated } from "./namespace.ts";

/**
 * By default Salt looks for a master by name, and for a cloud's metadata. So it runs where it can reach nothing, and
 * muster runs there too, so that both are alike.
 */
export async function againstSalt(name: SaltComparison, rounds: number): Promise<Row[]> {
  const saltMaster = (await runToEnd("sh", ["-c", "command -v salt-master"])).stdout.trim();
  if (!saltMaster) {
    console.error("Left Salt out, because salt-master is not on PATH");
    return [];
  }
  // Nothing can be fetched from inside.
  await program("redis-server");
  const isolated = startIsolated(process.execPath, ["bench/peers/salt/isolated.js", saltMaster, name, String(rounds)]);
  return JSON.parse(succeeded(await isolated.finished));
}
