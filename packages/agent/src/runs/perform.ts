import { fromStruct, type Invocation, type Json, MusterError, type Order, toMs } from "@muster/protocol";
import type { Executor } from "../executors/executor.ts";
import type { Facts } from "../facts/facts.ts";
import type { MusterFunction } from "../functions/function.ts";
import { bindArguments } from "../functions/parameters.ts";
import { findFunction } from "../functions/sys.ts";
import { LocalHost } from "../host/local-host.ts";
import type { Supervisors } from "../supervisor/supervisors.ts";
import type { Journal } from "./journal.ts";
import { type Outcome, outcomeOf, outcomeOfError, Stop } from "./outcome.ts";
import type { Run } from "./run.ts";

/** The parts of the agent that a run uses. */
export interface Workshop {
  readonly memberId: string;
  readonly functions: readonly MusterFunction[];
  readonly execute: Executor;
  readonly journal: Journal;
  readonly supervisors: Supervisors;
  readonly facts: Facts;
  fetch(grantId: string, sha256: string, signal: AbortSignal): AsyncIterable<Buffer>;
}

export interface RunHooks {
  /** The run has started, or has more output. */
  onNews(): void;
  otherRuns(): Json[];
}

/** The values of Order.requires that this release understands. */
const features: ReadonlySet<string> = new Set();

/** Takes an ordered run through the executors to its function. Throws if it does not start. */
export async function perform(run: Run, order: Order, workshop: Workshop, hooks: RunHooks): Promise<Outcome> {
  const { invocation, grantId } = order;
  const unknown = order.requires.find((feature) => !features.has(feature));
  if (invocation === null || unknown !== undefined) {
    throw new MusterError("UNIMPLEMENTED", `this agent is too old for the job, which needs ${unknown}: upgrade it`);
  }
  const called = findFunction(workshop.functions, invocation.function);
  const args = bindArguments(called, invocation.args, fromStruct(invocation.kwargs));
  const { signal } = run.stop;

  return workshop.execute({ invocation, signal }, async () => {
    signal.throwIfAborted();
    const timeoutMs = toMs(invocation.timeout);
    const startedAtMs = Date.now();
    const { digest, sensitive } = run;
    workshop.journal.begin(run.jobId, { digest, sensitive, function: called.name, startedAtMs, timeoutMs });
    run.phase = { name: "running", startedAtMs };
    hooks.onNews();

    const since = performance.now();
    const elapsedMs = (): number => performance.now() - since;
    const timer =
      timeoutMs === undefined
        ? undefined
        : setTimeout(() => run.stop.abort(Stop.timedOut(timeoutMs)), timeoutMs).unref();
    const outcome = await called
      .run(args, {
        host: hostFor(run, invocation, workshop, hooks, elapsedMs),
        facts: workshop.facts,
        functions: workshop.functions,
        fetch: (sha256) => workshop.fetch(grantId, sha256, signal),
        otherRuns: hooks.otherRuns,
      })
      .then((returned) => outcomeOf(returned, timeoutMs, signal.reason), outcomeOfError);
    clearTimeout(timer);
    return { ...outcome, durationMs: outcome.durationMs ?? elapsedMs() };
  });
}

function hostFor(
  { jobId, dir, stop: { signal } }: Run,
  { cwd, env, timeout }: Invocation,
  { memberId, journal, supervisors }: Workshop,
  { onNews }: RunHooks,
  elapsedMs: () => number,
): LocalHost {
  return new LocalHost({
    dir,
    cwd,
    env: { ...env, MUSTER_JOB_ID: jobId, MUSTER_MEMBER_ID: memberId },
    signal,
    noteDraft: (path) => journal.noteDraft(jobId, path),
    supervise: (command) =>
      supervisors.run(
        { ...command, elapsedMs: elapsedMs(), timeoutMs: toMs(timeout) },
        { dir, signal, onOutput: onNews },
      ),
  });
}
