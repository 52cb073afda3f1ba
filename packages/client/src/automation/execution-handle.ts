import { Backoff, messageOf } from "@muster/base";
import { guardMethods, hasCode, MusterError } from "@muster/protocol";
import type { Connection } from "../connection.ts";
import { compact } from "../fields.ts";
import type { Result } from "../job-events.ts";
import {
  type Execution,
  type ExecutionPlan,
  keyOfStep,
  type StepState,
  toExecution,
  toPlan,
  toStepStates,
} from "./execution.ts";
import { StepResults } from "./step-results.ts";

/** How one step, or its undo, ended on one member. It has no `job` if nothing was published, as for a wait. */
export interface StepResult
  extends Omit<Result, "job">,
    Pick<StepState, "step" | "undo" | "attempt" | "job" | "resolvedBy"> {
  readonly execution: string;
  /** The member that ran the step on behalf of `agent`. */
  readonly on?: string;
}

export type ExecutionEvent =
  /** The first event. */
  | { readonly type: "plan"; readonly plan: ExecutionPlan; readonly execution: Execution }
  /** The execution as it stands, whenever the events have caught up with it. The last event is one of these. */
  | { readonly type: "execution"; readonly execution: Execution }
  | { readonly type: "step"; readonly state: StepState }
  /** It follows the "step" event of a last attempt. */
  | { readonly type: "result"; readonly result: StepResult }
  /** The mesh has gone away. The watcher waits for it, and goes on where it was. */
  | { readonly type: "interrupted"; readonly reason: string };

/**
 * An execution in the mesh. Iterate it for the results, as they arrive; each loop starts from the beginning and ends
 * when the execution does. Leaving a loop does not cancel it.
 */
export class ExecutionHandle implements AsyncIterable<StepResult> {
  readonly #connection: Connection;
  readonly #id: Promise<string>;
  readonly #isKnown: boolean;

  static {
    guardMethods(ExecutionHandle, { results: [], events: [], finished: [] });
  }

  /** If the execution is known to exist, the watcher waits for the mesh even if its first call fails. */
  constructor(connection: Connection, id: Promise<string>, isKnown: boolean) {
    this.#connection = connection;
    this.#id = connection.finishBeforeClose(id);
    this.#isKnown = isKnown;
  }

  /** The execution's id, once the mesh has stored it. Rejects if it was refused. */
  get id(): Promise<string> {
    return this.#id;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<StepResult> {
    for await (const event of this.events()) if (event.type === "result") yield event.result;
  }

  /** The latest result of every step on every member, once the execution has ended. */
  async results(): Promise<StepResult[]> {
    const latest = new Map<string, StepResult>();
    for await (const event of this.events()) {
      if (event.type === "step") latest.delete(keyOfStep(event.state));
      else if (event.type === "result") latest.set(keyOfStep(event.result), event.result);
    }
    return [...latest.values()];
  }

  /** The execution, once it has ended. It reads no output. */
  async finished(): Promise<Execution> {
    let last: Execution | undefined;
    for await (const event of this.#states()) if (event.type === "execution") last = event.execution;
    return last as Execution;
  }

  /** All that happens, with no gap even if the mesh restarts. */
  async *events(): AsyncGenerator<ExecutionEvent> {
    let [execution, results]: [string, StepResults?] = [""];
    const delegates = new Map<string, string | undefined>();
    try {
      for await (const event of this.#states()) {
        yield event;
        if (event.type === "plan") {
          execution = event.execution.id;
          results = new StepResults(this.#connection, execution);
          for (const { id, on, undo } of event.plan.stages.flatMap(({ steps }) => steps)) {
            delegates.set(id, on).set(`${id} undo`, undo?.on);
          }
        }
        if (event.type !== "step") continue;
        const { step, agent, undo, status, retrying, changed: _, ...summary } = event.state;
        const on = delegates.get(undo ? `${step} undo` : step);
        const whole = await results?.take(event.state, on ?? agent);
        if (status === "running" || status === "queued" || retrying) continue;
        const head = { execution, step, undo, job: summary.job, agent, on, status };
        yield { type: "result", result: compact({ ...head, ...summary, ...whole, agent }) };
      }
    } finally {
      await results?.close();
    }
  }

  async *#states(): AsyncGenerator<ExecutionEvent> {
    const connection = this.#connection;
    const { automation, options, resumeMs, retryMs } = connection;
    const given = await this.#id;
    const first = await connection.repeat(
      (call) => automation.GetExecution({ executionId: given }, call),
      this.#isKnown ? resumeMs : retryMs,
    );
    const execution = toExecution(first.execution);
    yield { type: "plan", plan: toPlan(first.plan), execution };

    let [cursor, seen, awaySince]: [string, number, number?] = ["", 0];
    for (const backoff = new Backoff(100, 1000); ; await backoff.wait(options.signal)) {
      try {
        // A message that leaves the cursor where it was has updates which come again after a break.
        let repeated = seen;
        for await (const response of automation.WatchExecution({ executionId: execution.id, cursor }, options)) {
          const fresh = response.updates.slice(repeated);
          repeated -= response.updates.length - fresh.length;
          for (const state of fresh.flatMap(toStepStates)) yield { type: "step", state };
          seen = Number(response.cursor) === Number(cursor) ? seen + fresh.length : 0;
          [cursor, awaySince] = [response.cursor, undefined];
          if (response.execution) yield { type: "execution", execution: toExecution(response.execution) };
        }
        return;
      } catch (cause) {
        if (!hasCode(cause, "UNAVAILABLE")) throw cause;
        if (awaySince === undefined) yield { type: "interrupted", reason: messageOf(cause) };
        awaySince ??= performance.now();
        if (performance.now() - awaySince < resumeMs) continue;
        throw new MusterError("UNAVAILABLE", `${messageOf(cause)}; the execution ${execution.id} goes on`, { cause });
      }
    }
  }
}
