import { readRecord } from "../supervisor/process-record.ts";
import type { RunRecord } from "./journal.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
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
  if (record === undefined)
    return { status: "failed", error: "interrupted: the agent or the machine stopped as the run began" };
  const sameBoot = record.bootId === journal.bootId;

  // Pids mean nothing in another boot, and a copied journal's processes belong to the original.
  const adoptable = sameBoot && record.journalId === journal.id;
  const exit = readRecord(dir)?.exit ?? (adoptable ? await supervisors.adopt({ dir, signal, onOutput }) : undefined);
  if (exit) return outcomeOf({ exit }, run, record.timeoutMs);
  if (record.journalId !== journal.id) {
    return {
      status: "lost",
      error: "the agent's folder was copied, moved or restored during the run, which may have finished",
    };
  }
  return { status: "failed", error: `interrupted: the ${sameBoot ? "agent" : "machine"} restarted during the run` };
}
