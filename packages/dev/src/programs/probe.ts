import { basename } from "node:path";
import type { Probe } from "./recipe.ts";
import { runTool } from "./run-tool.ts";

/** Throws, with the reason, unless `executable` passes the probe. */
export async function check(executable: string, probe: Probe): Promise<void> {
  const output = await runTool(executable, probe.args, { timeoutMs: 60_000 });
  if (probe.prints && !probe.prints.test(output)) {
    throw new Error(`${basename(executable)} is not a version that will do: ${output.trim().split("\n")[0]}`);
  }
}

export function passes(executable: string, probe: Probe): Promise<boolean> {
  return check(executable, probe).then(
    () => true,
    () => false,
  );
}
