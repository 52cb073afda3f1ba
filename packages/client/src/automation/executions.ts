import { quote } from "@muster/base";
import {
  notOptions as _,
  checkStatus,
  type ExecutionStateWord,
  enumOfWord,
  executionStates,
  guardMethods,
  invalid,
  toRunStatus,
} from "@muster/protocol";
import type { Connection } from "../connection.ts";
import { checkFilters } from "../fields.ts";
import { listPages, type PageOptions } from "../paging.ts";
import { askAutomation, tooOld } from "./ask.ts";
import {
  type Execution,
  type ExecutionPlan,
  keyOfStep,
  type StepState,
  toExecution,
  toPlan,
  toStepStates,
} from "./execution.ts";
import { ExecutionHandle } from "./execution-handle.ts";

export interface ExecutionFilter {
  readonly runbook?: string | undefined;
  readonly state?: ExecutionStateWord | undefined;
}

export interface ExecutionDetails extends Execution {
  readonly plan: ExecutionPlan;
  /** Where each step that has been reached stands on each member. */
  readonly steps: readonly StepState[];
}

/** Wherever a method takes an id, a unique prefix will do. */
export class Executions {
  readonly #connection: Connection;

  static {
    guardMethods(Executions, {
      list: [{ runbook: true, state: true, limit: true, page: true }],
      get: [_],
      watch: [_],
      pause: [_],
      resume: [_],
      cancel: [_, { undo: true }],
      resolve: [_, _, _],
      approve: [_],
      reject: [_, _],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** One page, newest first. `next`, if there may be more, is the `page` to ask for after it. */
  async list(options: ExecutionFilter & PageOptions = {}): Promise<{ executions: Execution[]; next?: string }> {
    const { runbook, state } = options;
    checkFilters({ runbook, state });
    if (state && !executionStates.includes(state)) {
      throw invalid(`${quote(state)} is not one of the states ${executionStates.join(", ")}`);
    }
    const filter = { runbook, state: state && enumOfWord("EXECUTION_STATE", state) };
    const { items, ...next } = await listPages(this.#connection, options, 50, async (paging, call) => {
      const page = await this.#connection.automation.ListExecutions({ ...filter, ...paging }, call).catch(tooOld);
      return { ...page, items: page.executions.map(toExecution) };
    });
    return { executions: items, ...next };
  }

  async get(id: string): Promise<ExecutionDetails> {
    const connection = this.#connection;
    const { execution: first, plan } = await askAutomation(connection, "GetExecution", { executionId: id });
    return connection.repeat(async (call) => {
      let execution = toExecution(first);
      const steps = new Map<string, StepState>();
      for await (const page of connection.automation.WatchExecution(
        { executionId: execution.id, snapshot: true },
        call,
      )) {
        for (const state of page.updates.flatMap(toStepStates)) steps.set(keyOfStep(state), state);
        if (page.execution) execution = toExecution(page.execution);
      }
      return {
        ...execution,
        plan: toPlan(plan),
        steps: [...steps.values()].filter(({ status }) => status !== "queued"),
      };
    });
  }

  watch(id: string): ExecutionHandle {
    return new ExecutionHandle(this.#connection, Promise.resolve(id), false);
  }

  /** Starts no more steps until `resume`. Those under way go on. */
  async pause(id: string): Promise<Execution> {
    return toExecution((await askAutomation(this.#connection, "PauseExecution", { executionId: id })).execution);
  }

  /** Ends a pause, or takes up a failed execution: each member starts at its first step that did not succeed or was undone. */
  async resume(id: string): Promise<Execution> {
    // It is not repeated: by then the execution might have failed again.
    const { automation, options } = this.#connection;
    return toExecution((await automation.ResumeExecution({ executionId: id }, options).catch(tooOld)).execution);
  }

  /** Stops the steps under way, and starts no more. With `undo`, the members that were under way undo their steps. */
  async cancel(id: string, { undo }: { readonly undo?: boolean | undefined } = {}): Promise<Execution> {
    return toExecution((await askAutomation(this.#connection, "CancelExecution", { executionId: id, undo })).execution);
  }

  /** Says how a member's lost step ended. */
  async resolve(id: string, member: string, status: "succeeded" | "failed"): Promise<Execution> {
    const { automation, options } = this.#connection;
    const request = { executionId: id, member, status: toRunStatus(checkStatus(status, ["succeeded", "failed"])) };
    return toExecution((await automation.ResolveStep(request, options).catch(tooOld)).execution);
  }

  async approve(id: string): Promise<Execution> {
    return toExecution((await askAutomation(this.#connection, "ApproveExecution", { executionId: id })).execution);
  }

  async reject(id: string, reason?: string): Promise<Execution> {
    const { automation, options } = this.#connection;
    return toExecution(
      (await automation.RejectExecution({ executionId: id, reason }, options).catch(tooOld)).execution,
    );
  }
}
