import { statSync } from "node:fs";
import { join } from "node:path";
import { readRecord } from "../supervisor/process-record.ts";
import { ExitUnknown } from "../supervisor/supervisors.ts";
import type { RunRecord } from "./journal.ts";
import { type Outcome, outcomeOf, outcomeOfError } from "./outcome.ts";
import type { Workshop } from "./perform.ts";
import type { Run } from "./run.ts";

/** Finds out how a run that an earlier agent started ends. Whatever it finds, the run is not started again. */
export async function resume(
  run: Run,
  record: RunRecord | undefined,
  { journal, supervisors }: Workshop,
  onOutput: () => void,
): Promise<Outcome> {
  const { dir, contextUid } = run;
  const { signal } = run.stop;
  // The context ended the run when its pipe closed, unless the run had just ended by itself.
  if (contextUid !== "")
    return { status: "lost", error: "the gateway restarted during the run, which may have finished" };
  // Before the wait, since later writes cover the traces.
  const isStale = ["", "process.json"].some((name) => wasPutBack(join(dir, name)));
  if (record === undefined)
    return isStale
      ? restored
      : { status: "failed", error: "interrupted: the agent or the machine stopped as the run began" };
  const sameBoot = record.bootId === journal.bootId;
  const isOwn = record.journalId === journal.id;

  // Pids mean nothing in another boot.
  const adopt = isOwn && !isStale ? "adopt" : "adoptCopy";
  const exit = readRecord(dir)?.exit ?? (sameBoot ? await supervisors[adopt]({ dir, signal, onOutput }) : undefined);
  // An old copy of the run's folder proves neither that it was interrupted nor that it never started.
  if (isStale && exit?.code === undefined && !exit?.stopped) return restored;
  if (exit) return outcomeOf({ exit }, run, record.timeoutMs);
  if (!isOwn) return restored;
  return { status: "failed", error: `interrupted: the ${sameBoot ? "agent" : "machine"} restarted during the run` };
}

const restored = outcomeOfError(new ExitUnknown());

/** A write sets both of these times, and a restore puts back only the first. */
function wasPutBack(path: string): boolean {
  const found = statSync(path, { bigint: true, throwIfNoEntry: false });
  return found !== undefined && found.mtimeNs !== found.ctimeNs;
}
