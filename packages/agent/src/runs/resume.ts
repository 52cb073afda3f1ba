import { statSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { readRecord } from "../supervisor/process-record.ts";
import { ExitUnknown } from "../supervisor/supervisors.ts";
import type { FunctionDependencies } from "./function-context.ts";
import type { RunRecord } from "./journal.ts";
import { type Outcome, outcomeOf, outcomeOfError } from "./outcome.ts";
import type { Run } from "./run.ts";

/** Waits for the outcome of a run that an earlier agent started. The run is never started again. */
export async function resume(
  run: Run,
  record: RunRecord | undefined,
  { journal, supervisors, upgrades }: Pick<FunctionDependencies, "journal" | "supervisors" | "upgrades">,
  onOutput: () => void,
): Promise<Outcome> {
  const { dir, contextUid } = run;
  const { signal } = run.stop;
  if (upgrades.spansRestart(run.id)) return outcomeOf({ value: await upgrades.end() }, run, {});
  // The context stopped the run when the gateway's pipe closed, but the run may have finished just before.
  if (contextUid !== "")
    return {
      status: "lost",
      reason: "context_lost",
      error: "the gateway restarted during the run, which may have finished",
    };
  // Checked before waiting for the command, since later writes would hide the signs of a restore.
  const isStale = ["", "process.json"].some((name) => wasRestored(join(dir, name)));
  if (record === undefined)
    return isStale
      ? lostToRestore
      : {
          status: "failed",
          reason: "interrupted",
          error: "interrupted: the agent or the machine stopped as the run began",
        };
  const sameBoot = record.bootId === journal.bootId;
  const isOwn = record.journalId === journal.id;

  // Pids mean nothing in another boot.
  const adopt = isOwn && !isStale ? "adopt" : "adoptCopy";
  const exit = readRecord(dir)?.exit ?? (sameBoot ? await supervisors[adopt]({ dir, signal, onOutput }) : undefined);
  // An old copy of the run's folder proves neither that it was interrupted nor that it never started.
  if (isStale && exit?.code === undefined && !exit?.stopped) return lostToRestore;
  const interrupted = {
    status: "failed",
    reason: "interrupted",
    error: `interrupted: the ${sameBoot ? "agent" : "machine"} restarted during the run`,
  } as const;
  if (exit === undefined) return isOwn ? interrupted : lostToRestore;
  const outcome = outcomeOf({ exit }, run, record);
  const wasShutDown = !sameBoot && outcome.reason === "exit_code" && codesOfShutdown.includes(exit.code ?? 0);
  return wasShutDown ? { ...outcome, ...interrupted } : outcome;
}

/** A machine that shuts down in good order ends its processes with these signals, and the supervisor lives to record it. */
const codesOfShutdown = (["SIGTERM", "SIGHUP", "SIGKILL"] as const).map((name) => 128 + constants.signals[name]);

const lostToRestore = outcomeOfError(new ExitUnknown());

/** A write sets the mtime and the ctime alike. A restore can put back only the mtime. */
function wasRestored(path: string): boolean {
  const found = statSync(path, { bigint: true, throwIfNoEntry: false });
  return found !== undefined && found.mtimeNs !== found.ctimeNs;
}
