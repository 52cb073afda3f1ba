import { setMaxListeners } from "node:events";
import { describeError, type Json, Notifier } from "@muster/base";
import { type Ack, inferReason, type Order, type ReportInit, stepKeptMs } from "@muster/protocol";
import type { RunObserver } from "@muster/telemetry";
import type { Logger } from "pino";
import type { Slots } from "../executors/slots.ts";
import { readRecord } from "../supervisor/process-record.ts";
import { type Outcome, outcomeOfError, Stop } from "./outcome.ts";
import { Reporter } from "./reporter.ts";
import { resume } from "./resume.ts";
import { isRunId, type Phase, parseRunId, type Run, runIdOf } from "./run.ts";
import { type StartDependencies, startRun } from "./start-run.ts";
import type { Tombstone } from "./tombstones.ts";

export interface RunsOptions extends StartDependencies {
  readonly slots: Slots;
  readonly observe?: RunObserver | undefined;
  readonly log: Logger;
}

/** How long a stopping agent waits for the runs that it has told to stop. */
const closeTimeoutMs = 7000;

/** Tracks every run that this agent has not finished with, and applies the mesh's orders to those runs. */
export class Runs {
  readonly #options: RunsOptions;
  readonly #runs = new Map<string, Run>();
  readonly #reporter = new Reporter((run) => this.#retireOrKeep(run));
  /** The steps whose results wait for their callers. */
  readonly #kept = new Map<Run, NodeJS.Timeout>();
  readonly #runEnded = new Notifier();
  #mayStart = true;

  constructor(options: RunsOptions) {
    this.#options = options;
  }

  /** Takes over the runs in the journal. */
  recover(): void {
    const { journal, slots, log } = this.#options;
    for (const { runId, record, outcome, stop } of journal.recover()) {
      const startedAtMs = record?.startedAtMs ?? 0;
      const phase: Phase = outcome ? { name: "ended", startedAtMs, outcome } : { name: "running", startedAtMs };
      const run = this.#add(runId, { digest: "", sensitive: true, ...record }, phase, record?.function);
      run.isStep = record?.isStep ?? false;
      if (stop) run.stop.abort(new Stop(stop.status, stop.message));
      const onProgress = (): void => this.#reporter.notify(run);
      const finish = (): Promise<Outcome> => resume(run, record, this.#options, onProgress);
      log.info({ job: run.jobId }, "found a run that an earlier agent left");
      if (!outcome) this.#awaitOutcome(run, slots.occupy(finish));
      // Without the run's record, the agent does not know whether the run is sensitive. So it waits for the mesh to
      // ask.
      if (record) onProgress();
    }
  }

  connected(send: (report: ReportInit) => void): void {
    this.#dropWaiting();
    this.#reporter.reset(send);
  }

  disconnected(): void {
    this.#dropWaiting();
    this.#reporter.reset(undefined);
  }

  handleOrder(order: Order): void {
    const { kind } = order;
    const id = runIdOf(order.jobId, order.route?.contextUid ?? "");
    if (!isRunId(id)) return;
    if (kind === "ORDER_KIND_FORGET") {
      this.#forget(this.#runs.get(id));
      return;
    }
    const run = this.#runs.get(id) ?? this.#findPastRun(id, order);
    const isStart = kind === "ORDER_KIND_START";

    if (run === undefined && isStart) {
      if (this.#mayStart) this.#start(id, order);
    } else if (run === undefined || (run.phase.name === "waiting" && !isStart)) {
      run?.stop.abort(droppedError);
      const withdrawn = this.#add(id, order, { name: "withdrawn" });
      this.#tryJournalWrite(withdrawn, () => this.#options.journal.retire(id, { started: false }));
      this.#reporter.notify(withdrawn);
    } else if (run.phase.name !== "waiting") {
      if (kind === "ORDER_KIND_CANCEL") run.stop.abort(Stop.cancelled());
      if (run.digest === "") Object.assign(run, { digest: order.digest, sensitive: order.sensitive });
      this.#stopKeeping(run);
      this.#reporter.resend(run);
    }
  }

  acknowledge(ack: Ack): void {
    this.#reporter.acknowledge(this.#runs.get(runIdOf(ack.jobId, ack.contextUid)), ack);
  }

  /** The jobs of the runs that would not outlive this process. */
  jobsAtRisk(): string[] {
    const atRisk = ({ phase, dir }: Run): boolean => phase.name === "running" && !readRecord(dir)?.claimed;
    return [...this.#runs.values()].filter(atRisk).map(({ jobId }) => jobId);
  }

  /** From now on no run starts. The mesh repeats its orders to the next agent. */
  stopStarting(): void {
    this.#mayStart = false;
    this.#dropWaiting();
  }

  /** Stops the runs that cannot outlive this process. With `cancelCommands`, also stops supervised commands. */
  async close(cancelCommands: boolean): Promise<void> {
    const stopping = [...this.#runs.values()].filter(
      ({ id, phase, dir }) =>
        phase.name === "running" && (cancelCommands || !readRecord(dir)) && !this.#options.upgrades.spansRestart(id),
    );
    for (const { stop } of stopping)
      stop.abort(new Stop("failed", "interrupted: the agent was stopped during the run"));
    const deadline = performance.now() + closeTimeoutMs;
    while (stopping.some(({ phase }) => phase.name === "running") && performance.now() < deadline) {
      await this.#runEnded.wait(undefined, deadline - performance.now());
    }
  }

  #add(id: string, { digest, sensitive }: Pick<Run, "digest" | "sensitive">, phase: Phase, name = ""): Run {
    const dir = this.#options.journal.dirOf(id);
    const run = {
      id,
      ...parseRunId(id),
      digest,
      sensitive,
      function: name,
      phase,
      dir,
      isStep: false,
      stop: new AbortController(),
    };
    const { signal } = run.stop;
    // A transfer adds a listener to the signal for each file that is under way.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", () => {
      if (run.phase.name === "running")
        this.#tryJournalWrite(run, () => this.#options.journal.recordStop(id, signal.reason));
    });
    this.#runs.set(id, run);
    return run;
  }

  /**
   * Returns a finished run if the journal has its tombstone, or if the journal is unreadable and so cannot rule it out.
   */
  #findPastRun(id: string, order: Order): Run | undefined {
    try {
      const tombstone = this.#options.journal.tombstoneOf(id);
      return tombstone && this.#add(id, order, phaseFromTombstone(tombstone, order));
    } catch (cause) {
      const error = `the agent cannot read its journal, so it does not know whether this has run: ${describeError(cause)}`;
      return this.#add(id, order, {
        name: "ended",
        startedAtMs: undefined,
        outcome: { status: "lost", reason: "agent_disk", error },
      });
    }
  }

  #start(id: string, order: Order): void {
    const run = this.#add(id, order, { name: "waiting" }, order.invocation?.function);
    run.isStep = order.play !== "";
    // The caller of a step wants nothing before its end.
    const onProgress = (): void => void (run.isStep || this.#reporter.notify(run));
    const hooks = { onProgress, otherRuns: () => this.#describeOthers(run) };
    this.#awaitOutcome(run, startRun(run, order, this.#options, hooks));
  }

  async #awaitOutcome(run: Run, ending: Promise<Outcome>): Promise<void> {
    const outcome = await ending.catch((error: unknown) => outcomeOfError(error, "cannot_start"));
    if (this.#runs.get(run.id) !== run) return;
    const startedAtMs = run.phase.name === "running" ? run.phase.startedAtMs : undefined;
    // If the write fails, the outcome is still reported from memory. A command's exit is also in its process record.
    if (startedAtMs !== undefined) this.#tryJournalWrite(run, () => this.#options.journal.end(run.id, outcome));
    run.phase = { name: "ended", startedAtMs, outcome };
    this.#options.observe?.({ function: run.function, ...outcome });
    this.#options.log.info(
      { job: run.jobId, context: run.contextUid || undefined, function: run.function, status: outcome.status },
      "a run ended",
    );
    if (run.digest !== "") this.#reporter.notify(run);
    this.#runEnded.notify();
  }

  /**
   * Drops the runs that have not started. By the time the agent is connected again, the mesh may have cancelled them or
   * given up on them. The mesh repeats the orders that it still wants.
   */
  #dropWaiting(): void {
    for (const run of this.#runs.values()) {
      if (run.phase.name !== "waiting") continue;
      this.#runs.delete(run.id);
      run.stop.abort(droppedError);
    }
  }

  /** The mesh wants no more reports. Of a step, that does not mean that anybody has the result. */
  #retireOrKeep(run: Run): void {
    if (run.isStep) this.#kept.set(run, setTimeout(() => this.#forget(run), stepKeptMs).unref());
    else this.#retire(run);
  }

  #stopKeeping(run: Run): boolean {
    clearTimeout(this.#kept.get(run));
    return this.#kept.delete(run);
  }

  /** A step that is still being reported is retired once that is done, as any run is. */
  #forget(run: Run | undefined): void {
    if (run?.phase.name !== "ended") return;
    run.isStep = false;
    if (this.#stopKeeping(run)) this.#retire(run);
  }

  #retire(run: Run): void {
    const { id, digest, phase } = run;
    const tombstone: Tombstone =
      phase.name === "ended"
        ? { started: true, digest, status: phase.outcome.status, exitCode: phase.outcome.exitCode }
        : { started: false };
    // If this fails the journal keeps the tombstone in memory, and the run's folder stays for the next agent.
    this.#tryJournalWrite(run, () => this.#options.journal.retire(id, tombstone));
    this.#runs.delete(id);
  }

  #tryJournalWrite({ jobId }: Run, write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#options.log.error({ job: jobId }, `cannot write to the journal: ${describeError(error)}`);
    }
  }

  #describeOthers(asking: Run): Json[] {
    return [...this.#runs.values()].flatMap(({ jobId, contextUid, function: name, phase }) =>
      phase.name === "running" && contextUid === asking.contextUid && jobId !== asking.jobId
        ? [{ job: jobId, function: name, startedAt: new Date(phase.startedAtMs).toISOString() }]
        : [],
    );
  }
}

const droppedError = new Error("the run was dropped before it started");

/**
 * The answer to an order for a finished run. Such an order comes only if the mesh has lost the result, or let it
 * expire.
 */
function phaseFromTombstone(tombstone: Tombstone, order: Order): Phase {
  if (!tombstone.started) return { name: "withdrawn" };
  const { digest, status, exitCode } = tombstone;
  const outcome: Outcome =
    digest === order.digest
      ? {
          status,
          reason: inferReason(status, exitCode),
          exitCode,
          truncated: true,
          error: "this job had already run here, and its output was not kept",
        }
      : {
          status: "failed",
          reason: "request_id_reused",
          error: "another job has already run here under this request id, so this one did not",
        };
  return { name: "ended", startedAtMs: undefined, outcome };
}
