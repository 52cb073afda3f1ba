import { excerpt, messageOf } from "@muster/protocol";
import { connect } from "../contexts/connect.ts";
import { HopFailure } from "../contexts/diagnosis.ts";
import type { Link } from "../contexts/link.ts";
import { localConduit } from "../contexts/local-conduit.ts";
import type { Hop } from "../contexts/place.ts";
import { type FarCommand, runCommand } from "../contexts/run-command.ts";
import type { Exit } from "./process-record.ts";
import { stopTree } from "./process-tree.ts";
import type { Watcher } from "./supervisors.ts";

/**
 * Runs a command as another user, in a context that is opened for it alone. The command and its environment
 * go down the context's pipe, so no command line shows them. The context also does the stopping, since under
 * sudo its processes are not ours to signal, and does so unasked if the supervisor dies.
 */
export async function runAsUser(
  hop: Hop,
  command: FarCommand,
  watcher: Watcher,
  onSpawn: (pid: number | undefined) => void,
): Promise<Exit> {
  let pid: number | undefined;
  const start = (argv: readonly string[]) => {
    const conduit = localConduit(argv);
    pid = conduit.pid;
    return conduit;
  };
  let link: Link;
  try {
    link = await connect(hop, { start }, watcher.signal);
  } catch (error) {
    if (watcher.signal.aborted) return { stopped: "request" };
    // The record of a process has little room.
    return { error: excerpt(new HopFailure(0, error).toldFor([hop]).message, 400) };
  }
  try {
    onSpawn(pid);
    return await runCommand(link, command, watcher);
  } catch (error) {
    // A context that was killed has stopped nothing.
    await stopTree(undefined, command.marker);
    return { error: `interrupted: ${excerpt(messageOf(error), 400)}`, truncated: true };
  } finally {
    link.close("its command has ended");
  }
}
