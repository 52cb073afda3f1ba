import { statSync } from "node:fs";
import { excerpt, messageOf } from "@muster/protocol";
import { connect } from "../contexts/connect.ts";
import { HopFailure } from "../contexts/diagnosis.ts";
import type { Link } from "../contexts/link.ts";
import { localConduit } from "../contexts/local-conduit.ts";
import type { Hop } from "../contexts/place.ts";
import { type FarCommand, runCommand } from "../contexts/run-command.ts";
import { unlessAborted } from "../contexts/waiting.ts";
import type { Exit } from "./process-record.ts";
import { stopTree } from "./process-tree.ts";
import type { Watcher } from "./supervisors.ts";

interface Opened {
  readonly link: Link;
  readonly pid: number | undefined;
}

interface Entry {
  readonly opened: Promise<Opened>;
  readonly stop: AbortController;
  holders: number;
}

const mostKept = 8;

/**
 * The supervisor's contexts on its own machine: for commands as another user, and for modules. What is to run
 * goes down the context's pipe, so no command line shows it. The context also does the stopping, since under
 * sudo its processes are not ours to signal, and does so unasked if the supervisor dies.
 *
 * A command gets a context to itself. Modules share one for each user, which keeps their warm parents.
 */
export class LocalContexts {
  readonly #kept = new Map<string, Entry>();
  #closed = false;

  async run(
    hop: Hop,
    command: FarCommand,
    watcher: Watcher,
    onSpawn: (pid: number | undefined) => void,
  ): Promise<Exit> {
    const entry = command.module && !this.#closed ? this.#keep(hop) : open(hop);
    entry.holders++;
    try {
      return await runIn(entry, hop, command, watcher, onSpawn);
    } finally {
      entry.holders--;
      this.#closeIfUnused(entry);
    }
  }

  /** Those in use are closed as their runs end. */
  close(): void {
    this.#closed = true;
    for (const key of this.#kept.keys()) this.#forget(key);
  }

  #keep(hop: Hop): Entry {
    // A process keeps the groups that it started with, so a change of accounts calls for another.
    const accounts = ["/etc/passwd", "/etc/group"].map((path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs);
    const key = hop.method === "user" ? [hop.user, ...accounts].join() : "";
    const found = this.#kept.get(key);
    if (found) return found;
    const [oldest] = this.#kept.keys();
    if (oldest !== undefined && this.#kept.size >= mostKept) this.#forget(oldest);
    const entry = open(hop);
    const forget = (): void => void (this.#kept.get(key) === entry && this.#forget(key));
    entry.opened.then(({ link }) => link.ended).then(forget, forget);
    this.#kept.set(key, entry);
    return entry;
  }

  #forget(key: string): void {
    const entry = this.#kept.get(key);
    this.#kept.delete(key);
    if (entry) this.#closeIfUnused(entry);
  }

  #closeIfUnused(entry: Entry): void {
    if (entry.holders > 0 || [...this.#kept.values()].includes(entry)) return;
    entry.stop.abort();
    entry.opened.then(({ link }) => link.close("its runs have ended")).catch(() => {});
  }
}

function open(hop: Hop): Entry {
  let pid: number | undefined;
  const start = (argv: readonly string[]) => {
    const conduit = localConduit(argv);
    pid = conduit.pid;
    return conduit;
  };
  const stop = new AbortController();
  return { opened: connect(hop, { start }, stop.signal).then((link) => ({ link, pid })), stop, holders: 0 };
}

async function runIn(
  entry: Entry,
  hop: Hop,
  command: FarCommand,
  watcher: Watcher,
  onSpawn: (pid: number | undefined) => void,
): Promise<Exit> {
  let context: Opened;
  try {
    context = await unlessAborted(entry.opened, watcher.signal);
  } catch (error) {
    if (watcher.signal.aborted) return { stopped: "request" };
    const reason =
      hop.method === "self"
        ? `cannot run ${hop.name}: ${messageOf(error)}`
        : new HopFailure(0, error).toldFor([hop]).message;
    // The record of a process has little room.
    return { error: excerpt(reason, 400) };
  }
  try {
    onSpawn(context.pid);
    return await runCommand(context.link, command, watcher);
  } catch (error) {
    // A context that was killed has stopped nothing.
    await stopTree(undefined, command.marker);
    return { error: `interrupted: ${excerpt(messageOf(error), 400)}`, truncated: true };
  }
}
