import { isJobId, isUid } from "@muster/protocol";
import type { Outcome } from "./outcome.ts";

export type Phase =
  /** In the executors, and in memory only: it can still be dropped without a trace. */
  | { readonly name: "waiting" }
  | { readonly name: "running"; readonly startedAtMs: number }
  /** Until the mesh has the result. One that could not start has no start time. */
  | { readonly name: "ended"; readonly startedAtMs: number | undefined; readonly outcome: Outcome }
  /** It never started, and never will. */
  | { readonly name: "withdrawn" };

/** A gateway may carry several runs of one job: its own, and one for each context. */
export function runIdOf(jobId: string, contextUid: string): string {
  return contextUid === "" ? jobId : `${jobId}-${contextUid}`;
}

export function partsOf(id: string): Pick<Run, "jobId" | "contextUid"> {
  const [jobId = "", contextUid = ""] = id.split("-");
  return { jobId, contextUid };
}

/** Nothing else is safe as the name of a file in the journal. */
export function isRunId(id: string): boolean {
  const { jobId, contextUid } = partsOf(id);
  return isJobId(jobId) && (contextUid === "" || isUid(contextUid)) && runIdOf(jobId, contextUid) === id;
}

/** One job on this agent, or on a context that this agent is the gateway of. */
export interface Run {
  readonly id: string;
  readonly jobId: string;
  /** Empty for a run on the agent itself. */
  readonly contextUid: string;
  readonly function: string;
  /** Its folder in the journal, which exists once it has started. */
  readonly dir: string;
  readonly stop: AbortController;
  /** As in the order. The digest is empty for a run whose record was lost, until the mesh asks about it. */
  digest: string;
  sensitive: boolean;
  phase: Phase;
}
