import { dirname } from "node:path";

import { invalid, type Order, toMs } from "@muster/protocol";
import { FileClient } from "@muster/transfer";
import type { Channel } from "@muster/transport";
import type { ContextReporter } from "../contexts/context-reporter.ts";
import type { ContextPool } from "../contexts/pool.ts";
import type { Facts } from "../facts/facts.ts";
import type { FunctionContext, MusterFunction } from "../functions/function.ts";
import type { Host } from "../host/host.ts";
import type { HostedRun } from "../host/hosted-run.ts";
import type { LeasedContext } from "../host/leased-context.ts";
import { LocalHost } from "../host/local-host.ts";
import type { BundleCache } from "../modules/bundle-cache.ts";
import type { Supervisors } from "../supervisor/supervisors.ts";
import type { Upgrades } from "../upgrade/upgrades.ts";
import type { Journal } from "./journal.ts";
import { hopsOf } from "./route.ts";
import type { Run, RunHooks, StartOrder } from "./run.ts";

/** How long a transfer keeps retrying while the mesh cannot be reached. */
const transferRetryMs = 300_000;

/** The parts of the agent that a function reaches through its FunctionContext. */
export interface FunctionDependencies {
  /** The agent's own id. */
  readonly memberId: string;
  readonly functions: readonly MusterFunction[];
  readonly journal: Journal;
  readonly bundles: BundleCache;
  readonly supervisors: Supervisors;
  readonly contexts: ContextPool;
  readonly contextReporter: ContextReporter;
  readonly facts: Facts;
  readonly upgrades: Upgrades;
  dial(): Channel;
  /** The connection that carries the agent's orders, while it is up. */
  connection(): Channel | undefined;
}

/** A run that has passed the executors. */
export interface AdmittedRun {
  readonly run: Run;
  readonly order: StartOrder;
  /** Absent for a run on the agent's machine, as the agent's user. */
  readonly leased: LeasedContext | undefined;
  readonly hooks: RunHooks;
  /** See MusterFunction. */
  readonly isBrief: boolean | undefined;
}

/** What a run's commands inherit from the run. */
interface Execution {
  readonly traceparent: string | undefined;
  elapsedMs(): number;
}

/** The member that an order is for: the context at the end of its route, or else the agent. */
export function memberIdOf({ route }: Order, agentId: string): string {
  return route?.hops.at(-1)?.name ?? agentId;
}

/** Builds what a run's function is given. `close` ends the run's connection to the file service, if it opened one. */
export function openFunctionContext(
  admitted: AdmittedRun,
  deps: FunctionDependencies,
  execution: Execution,
): { context: FunctionContext; close(): void } {
  const { run, order, hooks } = admitted;
  const { route, grantId, invocation } = order;
  const { contexts, memberId: agentId } = deps;

  let channel: Channel | undefined;
  const fileClient = (): FileClient => {
    channel ??= deps.dial();
    return new FileClient(channel.stub("FileService"), {
      grantId,
      delivery: { grantId, memberId: memberIdOf(order, agentId) },
      connected: () => deps.connection()?.stub("FileService"),
      signal: run.stop.signal,
      retryMs: transferRetryMs,
      resumeMs: transferRetryMs,
    });
  };

  const context: FunctionContext = {
    host: hostOf(admitted, deps, execution),
    facts: factsOf(admitted, deps),
    functions: deps.functions,
    catalogue: invocation.catalogue,
    releases: invocation.releases,
    check: invocation.check,
    diff: invocation.diff,
    stdin: invocation.stdin,
    onContext: route !== null,
    agentDir: route === null ? dirname(deps.journal.dir) : undefined,
    bundles: deps.bundles.forRun(fileClient),
    fileClient,
    otherRuns: hooks.otherRuns,
    resetContext() {
      if (route === null) throw invalid(`${agentId} is an agent, and not a context`);
      return contexts.reset(hopsOf(route, "", agentId));
    },
    renewContexts() {
      if (route === null) deps.supervisors.renewContexts();
      return contexts.renew(hopsOf(route, "", agentId));
    },
    upgrade: (request) => deps.upgrades.begin(run.id, request, run.stop.signal),
    requestJoinToken() {
      channel ??= deps.dial();
      const { jobId, contextUid, stop } = run;
      return channel.stub("AgentService").RequestJoinToken({ jobId, contextUid }, { signal: stop.signal });
    },
  };
  return { context, close: () => channel?.close() };
}

function hostOf(
  { run, order, leased, hooks: { onProgress: onOutput } }: AdmittedRun,
  { journal, supervisors, memberId }: FunctionDependencies,
  { traceparent, elapsedMs }: Execution,
): Host {
  const { dir } = run;
  const { signal } = run.stop;
  const { cwd, env, timeout } = order.invocation;
  const hosted: HostedRun = {
    dir,
    cwd,
    env: {
      ...(traceparent && { TRACEPARENT: traceparent }),
      ...env,
      MUSTER_JOB_ID: order.play || run.jobId,
      MUSTER_MEMBER_ID: memberIdOf(order, memberId),
    },
    signal,
    onOutput,
    supervise: (command) =>
      supervisors.run({ ...command, elapsedMs: elapsedMs(), timeoutMs: toMs(timeout) }, { dir, signal, onOutput }),
  };
  return leased?.hostFor(hosted) ?? new LocalHost(hosted, (path) => journal.recordTempFile(run.id, path));
}

/** A run on the agent gets the agent's facts, whichever user it runs as. A run on a context gets the context's. */
function factsOf({ leased, order: { route } }: AdmittedRun, deps: FunctionDependencies): FunctionContext["facts"] {
  if (leased === undefined || route === null) return deps.facts;
  return {
    get values() {
      return leased.facts;
    },
    refresh: () => leased.refreshFacts().then(() => deps.contextReporter.refreshed(route.contextUid, leased.member)),
  };
}
