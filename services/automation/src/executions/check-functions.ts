import { hasCode, MusterError } from "@muster/protocol";
import type { Runbook } from "@muster/runbook";
import type { CallOptions } from "@muster/transport";
import type { Peers } from "../peers.ts";
import type { Engine } from "../runbooks/engine.ts";

/** What `sh` and `exec` call. */
const commands = ["cmd.run", "cmd.exec"];

/** A mistyped name, or a module that was never added, must not first show in the middle of a deploy or of its undo. */
export async function checkFunctions(
  engine: Engine,
  runbook: Runbook,
  { publisher }: Peers,
  options: CallOptions,
): Promise<void> {
  const names = engine.actionsOf(runbook).flatMap(({ work }) => (work.kind === "call" ? work.function : []));
  for (const name of new Set(names.filter((each) => !commands.includes(each)))) {
    await publisher.GetFunction({ name }, options).catch((cause: unknown) => {
      if (!hasCode(cause, "NOT_FOUND")) throw cause;
      const advice = "check its whole name with `muster module list --all`, or add the module";
      throw new MusterError("NOT_FOUND", `the runbook calls ${name}, which the mesh does not have: ${advice}`, {
        cause,
      });
    });
  }
}
