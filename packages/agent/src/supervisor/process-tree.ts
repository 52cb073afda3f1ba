import { sleep } from "@muster/base";
import { allProcesses, hasInEnvironment, type ProcessId, type ProcessInfo, signalProcess } from "./process-table.ts";

/** Every process of a run inherits this variable. Its value, the marker, is unique to the run. */
export const markerVariable = "MUSTER_RUN";

/** The time between TERM and KILL. */
const graceMs = 5000;
/** How long to wait after KILL. A process that lasts longer is stuck in the kernel, or belongs to another user. */
const killTimeoutMs = 20_000;

/**
 * Returns what lists the living processes of a run, parents first.
 *
 * The command leads a session of its own, which holds its process groups. A process that left the
 * session is still found by its parent, or, if it is an orphan too, by the marker that it inherited.
 *
 * Give `session` only if you started the leader. The session is then searched even after its leader has gone.
 */
export function followTree(leader: ProcessId | undefined, marker: string, session?: number): () => ProcessInfo[] {
  const nameOf = ({ pid, startTicks }: ProcessId): string => `${pid}@${startTicks}`;
  const known = new Set(leader ? [nameOf(leader)] : []);
  const sessions = new Set(session === undefined ? [] : [session]);

  return () => {
    const others = new Set(
      allProcesses().filter(({ pid, startTicks }) => pid !== process.pid && startTicks >= (leader?.startTicks ?? 0)),
    );
    const tree = new Map<number, ProcessInfo>();
    const addToTree = (belongs: (info: ProcessInfo) => boolean): boolean => {
      const found = [...others].filter(belongs);
      for (const info of found) {
        others.delete(info);
        tree.set(info.pid, info);
        known.add(nameOf(info));
        if (info.session === info.pid) sessions.add(info.pid);
      }
      return found.length > 0;
    };
    addToTree((info) => known.has(nameOf(info)) || hasInEnvironment(info.pid, `${markerVariable}=${marker}`));
    // The leaders of the run's sessions are in `tree` by now. Any other process with such a pid has a recycled one.
    for (const { pid } of others) sessions.delete(pid);
    while (addToTree(({ parent, session }) => tree.has(parent) || sessions.has(session)));
    return parentsFirst(tree).filter(({ dead }) => !dead);
  };
}

/** Stops every process of a run. */
export function stopTree(leader: ProcessId | undefined, marker: string): Promise<number> {
  return stopProcesses(followTree(leader, marker), ["SIGTERM"]);
}

/** Sends `firstSignals`, and KILL after a grace period. Returns how many are left, which is 0 unless some cannot be killed. */
export async function stopProcesses(
  survivors: () => ProcessInfo[],
  firstSignals: readonly NodeJS.Signals[],
): Promise<number> {
  let left = survivors();
  for (const target of left) {
    for (const signal of firstSignals) signalProcess(target, signal);
    // A stopped process would not see TERM until it was killed.
    signalProcess(target, "SIGCONT");
  }
  const startedAt = performance.now();
  for (let pauseMs = 5; left.length > 0 && performance.now() - startedAt < graceMs + killTimeoutMs; pauseMs *= 2) {
    await sleep(Math.min(pauseMs, 100));
    left = survivors();
    if (performance.now() - startedAt >= graceMs) for (const target of left) signalProcess(target, "SIGKILL");
  }
  return left.length;
}

/**
 * Parents are signalled first, since a shell that outlived its child by a moment would go on to its next command. Pids
 * wrap around, so sorting by pid would not do.
 */
function parentsFirst(tree: ReadonlyMap<number, ProcessInfo>): ProcessInfo[] {
  const depthOf = ({ parent }: ProcessInfo): number => {
    let depth = 0;
    for (let above = tree.get(parent); above && depth < tree.size; above = tree.get(above.parent)) depth++;
    return depth;
  };
  const ranked = [...tree.values()].map((info) => ({ info, depth: depthOf(info) }));
  return ranked.sort((a, b) => a.depth - b.depth).map(({ info }) => info);
}
