import type { Outcome } from "./outcome.ts";

export type Phase =
  /** In the executors, and in memory only: it can still be dropped without a trace. */
  | { readonly name: "waiting" }
  | { readonly name: "running"; readonly startedAtMs: number }
  /** Until the mesh has the result. One that could not start has no start time. */
  | { readonly name: "ended"; readonly startedAtMs: number | undefined; readonly outcome: Outcome }
  /** It never started, and never will. */
  | { readonly name: "withdrawn" };

/** One job on this agent. */
export interface Run {
  readonly jobId: string;
  readonly function: string;
  /** Its folder in the journal, which exists once it has started. */
  readonly dir: string;
  readonly stop: AbortController;
  /** As in the order. The digest is empty for a run whose record was lost, until the mesh asks about it. */
  digest: string;
  sensitive: boolean;
  phase: Phase;
}
