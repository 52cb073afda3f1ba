import { features, fromStruct, type Invocation, type Order, requirementsOf } from "@muster/protocol";
import { HopError } from "../contexts/diagnosis.ts";
import type { Executor } from "../executors/executor.ts";
import type { Login, MusterFunction } from "../functions/function.ts";
import { bindArguments } from "../functions/parameters.ts";
import { findFunction } from "../functions/sys.ts";
import { LeasedContext } from "../host/leased-context.ts";
import { functionOf } from "../modules/function-of.ts";
import { RunFailure } from "../run-failure.ts";
import { type ExecuteDependencies, executeRun } from "./execute-run.ts";
import type { Outcome } from "./outcome.ts";
import { agentUserName, hopsOf } from "./route.ts";
import type { Run, RunHooks, StartOrder } from "./run.ts";

export interface StartDependencies extends ExecuteDependencies {
  /** The chain of executors that every run passes through. */
  readonly executor: Executor;
}

/**
 * Does all that comes before a run starts: checks the order, waits for the executors and opens the run's context. Then
 * executes the run and returns its outcome. Throws if the run does not start.
 */
export async function startRun(run: Run, order: Order, deps: StartDependencies, hooks: RunHooks): Promise<Outcome> {
  assertSupported(order);
  const { invocation } = order;
  const fn = functionToCall(invocation, deps.functions);
  const args = bindArguments(fn, invocation.args, fromStruct(invocation.kwargs));
  const { signal } = run.stop;

  return deps.executor({ invocation, signal }, async () => {
    const leased = fn.onGateway ? undefined : await leaseContext(order, fn.loginOf?.(args), deps, signal);
    try {
      signal.throwIfAborted();
      return await executeRun({ run, order, leased, hooks, isBrief: fn.isBrief }, deps, (context) =>
        fn.run(args, context),
      );
    } finally {
      await leased?.release();
    }
  });
}

function assertSupported(order: Order): asserts order is StartOrder {
  const unknown = order.requires.find((feature) => !features.includes(feature));
  if (order.invocation === null || unknown !== undefined) {
    throw new RunFailure("agent_too_old", `this agent is too old for the job, which needs ${unknown}: upgrade it`);
  }
  // A publisher of the first release passes on `requires`, but drops the fields that it does not know.
  const arrived = requirementsOf(order.invocation);
  const dropped = order.requires.find((feature) => !arrived.includes(feature));
  if (dropped !== undefined) {
    throw new RunFailure(
      "agent_too_old",
      `this agent's publisher is too old for the job, which needs ${dropped}: upgrade it`,
    );
  }
}

function functionToCall(invocation: Invocation, builtins: readonly MusterFunction[]): MusterFunction {
  const fn = invocation.module ? functionOf(invocation.module) : findFunction(builtins, invocation.function);
  if (invocation.check && !fn.honoursCheck) {
    throw new RunFailure("check_unsupported", `${fn.name} cannot honour --check, so nothing was run`);
  }
  return fn;
}

/** Returns undefined if the run needs no context: it runs on the agent's machine, as the agent's user. */
async function leaseContext(
  { route, invocation: { user } }: StartOrder,
  login: Login | undefined,
  { contexts, contextReporter, memberId }: StartDependencies,
  signal: AbortSignal,
): Promise<LeasedContext | undefined> {
  const hops = hopsOf(route, user, memberId, login);
  if (hops.length === 0) return undefined;
  try {
    const leased = new LeasedContext(hops, await contexts.lease(hops, signal));
    if (route) contextReporter.used(route.contextUid, leased.member);
    return leased;
  } catch (error) {
    // A hop past the route changes user, and its failure is this job's and not the context's.
    if (route && error instanceof HopError && error.index < route.hops.length)
      contextReporter.failed(route.contextUid, error);
    if (!(error instanceof HopError) || login === undefined || login.sudoFrom !== undefined) throw error;
    if (error.kind === "other") throw new RunFailure("login_refused", error.message);
    // A login needs Python, and this task may be the one that installs it. The agent's own user can do without a login.
    if (error.kind === "no-python" && route === null && (user === "" || user === agentUserName())) return undefined;
    throw error;
  }
}
