import { validTraceparent } from "@muster/base";
import { toMs } from "@muster/protocol";
import type { Tracer } from "@muster/telemetry";
import type { FunctionContext, Returned } from "../functions/function.ts";
import { type AdmittedRun, type FunctionDependencies, memberIdOf, openFunctionContext } from "./function-context.ts";
import { type Outcome, outcomeOf, outcomeOfError, Stop } from "./outcome.ts";

/**
 * A run's start is reported once the run has lasted this long, or else with its result. A command's start is reported
 * as soon as the supervisor has the command, since only from then on would the command outlive the agent.
 */
const reportStartAfterMs = 100;

export interface ExecuteDependencies extends FunctionDependencies {
  readonly tracer?: Tracer | undefined;
}

/**
 * Records the run in the journal, and calls its function under the run's timeout and trace span. Throws only if the
 * journal cannot record the run, and then the function has not been called.
 */
export async function executeRun(
  admitted: AdmittedRun,
  deps: ExecuteDependencies,
  callFunction: (context: FunctionContext) => Promise<Returned>,
): Promise<Outcome> {
  const { run, order, hooks, isBrief } = admitted;
  const since = performance.now();
  const elapsedMs = (): number => performance.now() - since;
  const timeoutMs = toMs(order.invocation.timeout);
  const { okExitCodes } = order.invocation;
  const rules = { timeoutMs, okExitCodes: okExitCodes.length > 0 ? okExitCodes : undefined };
  const startedAtMs = Date.now();
  const { digest, sensitive, isStep } = run;
  deps.journal.begin(
    run.id,
    { digest, sensitive, isStep: isStep || undefined, function: run.function, startedAtMs, ...rules },
    !isBrief,
  );
  run.phase = { name: "running", startedAtMs };

  const startTimer = setTimeout(hooks.onProgress, reportStartAfterMs).unref();
  const timeoutTimer =
    timeoutMs === undefined ? undefined : setTimeout(() => run.stop.abort(Stop.timedOut(timeoutMs)), timeoutMs).unref();
  const parent = validTraceparent(order.traceparent);
  const attributes = { "muster.job.id": run.jobId, "muster.member.id": memberIdOf(order, deps.memberId) };
  const span = deps.tracer?.begin(`exec.${run.function}`, "CONSUMER", parent, attributes);

  const { context, close } = openFunctionContext(admitted, deps, {
    elapsedMs,
    traceparent: span?.traceparent ?? parent,
  });
  const outcome = await callFunction(context).then((returned) => outcomeOf(returned, run, rules), outcomeOfError);

  span?.end(outcome.status !== "succeeded", { "muster.status": outcome.status, "process.exit.code": outcome.exitCode });
  clearTimeout(timeoutTimer);
  clearTimeout(startTimer);
  close();
  return { ...outcome, durationMs: outcome.durationMs ?? elapsedMs() };
}
