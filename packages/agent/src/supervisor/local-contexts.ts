import { excerpt, messageOf } from "@muster/base";
import type { Exit } from "../command/exit.ts";
import type { CommandWatcher } from "../command/watcher.ts";
import { HopError } from "../contexts/diagnosis.ts";
import type { Hop } from "../contexts/hop.ts";
import type { ContextPool, Lease } from "../contexts/pool.ts";
import { type ContextCommand, runCommand } from "../contexts/run-command.ts";
import { stopTree } from "./process-tree.ts";

/**
 * Runs a module, or a command as another user, in a context on the supervisor's machine. The command is sent through
 * the context's pipe, so it shows in no command line. The context also stops the command, because the supervisor may
 * not signal processes under sudo. If the supervisor dies, the context stops the command without being asked.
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
    return {
      reason: error instanceof HopError ? error.resultReason : "context_failed",
      error: excerpt(isOwn ? `cannot run ${hop.name}: ${messageOf(error.cause)}` : messageOf(error), 400),
    };
  }
  try {
    onSpawn(lease.context.connection.pid);
    return await runCommand(lease.context.connection, command, watcher);
  } catch (error) {
    // If the context was killed, it has not stopped the command's processes.
    await stopTree(undefined, command.marker);
    return { reason: "interrupted", error: `interrupted: ${excerpt(messageOf(error), 400)}`, truncated: true };
  } finally {
    await lease.release();
  }
}
