import { excerpt, messageOf } from "@muster/base";
import type { Exit } from "../command/exit.ts";
import type { CommandWatcher } from "../command/watcher.ts";
import { HopError } from "../contexts/diagnosis.ts";
import type { Hop } from "../contexts/hop.ts";
import type { ContextPool, Lease } from "../contexts/pool.ts";
import { type ContextCommand, runCommand } from "../contexts/run-command.ts";
import { stopTree } from "./process-tree.ts";

/**
 * Runs a module, or a command as another user, in a context on the supervisor's own machine. What is to run goes
 * down the context's pipe, so no command line shows it. The context also does the stopping, since under sudo its
 * processes are not ours to signal, and does so unasked if the supervisor dies.
 */
export async function runInLocalContext(
  contexts: ContextPool,
  hop: Hop,
  command: ContextCommand,
  watcher: CommandWatcher,
  onSpawn: (pid: number | undefined) => void,
): Promise<Exit> {
  let lease: Lease;
  try {
    lease = await contexts.lease([hop], watcher.signal);
  } catch (error) {
    if (watcher.signal.aborted) return { stopped: "request" };
    const isOwn = hop.method === "self" && error instanceof HopError;
    return { error: excerpt(isOwn ? `cannot run ${hop.name}: ${messageOf(error.cause)}` : messageOf(error), 400) };
  }
  try {
    onSpawn(lease.context.link.pid);
    return await runCommand(lease.context.link, command, watcher);
  } catch (error) {
    // A context that was killed has stopped nothing.
    await stopTree(undefined, command.marker);
    return { error: `interrupted: ${excerpt(messageOf(error), 400)}`, truncated: true };
  } finally {
    await lease.release();
  }
}
