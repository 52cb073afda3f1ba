import { isDeepStrictEqual } from "node:util";
import type { Decision, ParameterValues, Plan, Progress, Report } from "@muster/runbook";
import type { Dependencies } from "../dependencies.ts";
import { type Engine, loadEngine, parseCached } from "../runbooks/engine.ts";
import { type Cursors, type Head, noSuchExecution } from "./execution-store.ts";
import { end } from "./lifecycle.ts";
import type { ExecutionRecord, PlanRecord } from "./record.ts";
import { writeExecution } from "./write.ts";

export function planOf(engine: Engine, record: ExecutionRecord, stored: PlanRecord, secrets: ParameterValues): Plan {
  const { source, files, members, stages } = stored;
  const parameters = { ...record.parameters, ...secrets };
  const sensitive = record.secrets.length > 0;
  return { runbook: parseCached(engine, source), parameters, files, members, stages, check: record.check, sensitive };
}

/** What came of a decision. "stale" means that somebody else has written first, and that its reports were not taken. */
export type Advance = "changed" | "unchanged" | "stale";

/** A whole execution in memory, which follows the stored one. */
export class LoadedExecution {
  readonly engine: Engine;
  readonly plan: Plan;
  readonly delegates: PlanRecord["delegates"];
  /** The time of the last decision, on the steady clock. */
  decidedAt = 0;
  readonly #deps: Dependencies;
  #head: Head;
  #progress: Progress;
  #cursors: Required<Cursors> = { log: 0, outputs: 0 };

  private constructor(deps: Dependencies, engine: Engine, head: Head, stored: PlanRecord, secrets: ParameterValues) {
    this.#deps = deps;
    this.engine = engine;
    this.#head = head;
    this.plan = planOf(engine, head.record, stored, secrets);
    this.delegates = stored.delegates;
    this.#progress = engine.unstarted(stored.members.length);
  }

  static async load(deps: Dependencies, id: string): Promise<LoadedExecution> {
    const [engine, page] = await Promise.all([loadEngine(), deps.executions.read(id, {}, true)]);
    if (!page?.plan) throw noSuchExecution(id);
    const execution = new LoadedExecution(deps, engine, page, page.plan, page.secrets());
    await execution.refresh();
    return execution;
  }

  get record(): ExecutionRecord {
    return this.#head.record;
  }

  get progress(): Progress {
    return this.#progress;
  }

  get isUnderWay(): boolean {
    return this.record.state === "running" || this.record.state === "paused";
  }

  /** Catches up with what others have written. */
  async refresh(): Promise<void> {
    for (let hasMore = true; hasMore; ) {
      const page = await this.#deps.executions.read(this.record.id, this.#cursors);
      if (!page) throw noSuchExecution(this.record.id);
      const { revision, record, changes, outputs } = page;
      const members = this.engine.applyChanges(this.#progress.members, changes, outputs);
      this.#progress = { members, position: record.position ?? this.#progress.position };
      [this.#head, this.#cursors, hasMore] = [{ revision, record }, page.cursors, page.hasMore];
    }
  }

  /** Takes one decision, and stores it. If that is stale, this catches up instead. */
  async advance(reports: readonly Report[], isByDriver: boolean): Promise<Advance> {
    const [decision, record] = this.#decide(reports);
    const { changes, outputs, progress } = decision;
    const isSame = changes.length === 0 && isDeepStrictEqual(progress.position, this.#progress.position);
    if (isSame && !this.record.resumeDue) return "unchanged";
    const added = await writeExecution(this.#deps, this.#head, { record, changes, outputs, isByDriver });
    if (!added) return this.refresh().then(() => "stale");
    this.#head = { revision: this.#head.revision + 1, record };
    this.#cursors = { log: this.#cursors.log + added.log, outputs: this.#cursors.outputs + added.outputs };
    this.#progress = progress;
    return "changed";
  }

  #decide(reports: readonly Report[]): [Decision, ExecutionRecord] {
    const { engine, plan, record } = this;
    const { clock } = this.#deps;
    this.decidedAt = clock.now;
    const inputs = { now: this.decidedAt, reports, paused: record.state === "paused", cancel: record.cancel };
    const decision = record.resumeDue
      ? engine.resume(plan, this.#progress)
      : engine.decide(plan, this.#progress, inputs);
    const { progress } = decision;
    const counts = engine.countMembers(progress);
    const next = { ...record, resumeDue: undefined, position: progress.position, counts };
    if (!engine.hasEnded(plan, progress)) return [decision, next];
    const state = counts.succeeded === counts.total ? "succeeded" : record.cancel ? "cancelled" : "failed";
    return [decision, end(next, state, clock)];
  }
}
