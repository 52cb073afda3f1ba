import type { Json } from "@muster/base";
import { type Invocation, isJobId, isUid, type Order } from "@muster/protocol";
import type { Outcome } from "./outcome.ts";

export type Phase =
  /** Still in the executors. Nothing is on disk yet, so the run can be dropped without a trace. */
  | { readonly name: "waiting" }
  | { readonly name: "running"; readonly startedAtMs: number }
  /** A run stays in this phase until the mesh has its result. A run that could not start has no start time. */
  | { readonly name: "ended"; readonly startedAtMs: number | undefined; readonly outcome: Outcome }
  /** It never started, and never will. */
  | { readonly name: "withdrawn" };

/** A gateway may carry several runs of one job: its own, and one for each context. */
export function runIdOf(jobId: string, contextUid: string): string {
  return contextUid === "" ? jobId : `${jobId}-${contextUid}`;
}

export function parseRunId(id: string): Pick<Run, "jobId" | "contextUid"> {
  const [jobId = "", contextUid = ""] = id.split("-");
  return { jobId, contextUid };
}

/** A run's id names files in the journal, so an id from outside must pass this check first. */
export function isRunId(id: string): boolean {
  const { jobId, contextUid } = parseRunId(id);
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
  /**
   * `digest` and `sensitive` come from the order. If the run's record was lost, the digest is empty until the next
   * order.
   */
  digest: string;
  sensitive: boolean;
  phase: Phase;
  /** Whether it is the step of a play, whose result only its caller collects. See Order.play. */
  isStep: boolean;
}

/** An order that says what to run. */
export type StartOrder = Order & { readonly invocation: Invocation };

/** How a run that is under way calls back into the agent's list of runs. */
export interface RunHooks {
  /** Called when the run has something to report: its start, or more output. */
  onProgress(): void;
  otherRuns(): Json[];
}
