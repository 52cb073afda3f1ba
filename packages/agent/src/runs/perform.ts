import { type Json, type JsonObject, validTraceparent } from "@muster/base";
import { fromStruct, type Invocation, invalid, MusterError, type Order, type Route, toMs } from "@muster/protocol";
import type { Tracer } from "@muster/telemetry";
import { Depot } from "@muster/transfer";
import type { Channel } from "@muster/transport";
import { HopError } from "../contexts/diagnosis.ts";
import type { HostedRun, Place } from "../contexts/place.ts";
import type { ContextPool } from "../contexts/pool.ts";
import type { Executor } from "../executors/executor.ts";
import type { Facts } from "../facts/facts.ts";
import type { FunctionContext, MusterFunction, Returned } from "../functions/function.ts";
import { bindArguments } from "../functions/parameters.ts";
import { findFunction } from "../functions/sys.ts";
import { LocalHost } from "../host/local-host.ts";
import type { BundleCache } from "../modules/bundle-cache.ts";
import { functionOf } from "../modules/function-of.ts";
import type { Supervisors } from "../supervisor/supervisors.ts";
import type { Journal } from "./journal.ts";
import { LoginRefused, type Outcome, outcomeOf, outcomeOfError, Stop } from "./outcome.ts";
import { hopsOf, type Login, ownName } from "./route.ts";
import type { Run } from "./run.ts";

/** The parts of the agent that a run uses. */
export interface Workshop {
  readonly memberId: string;
  readonly functions: readonly MusterFunction[];
  readonly execute: Executor;
  readonly journal: Journal;
  readonly bundles: BundleCache;
  readonly supervisors: Supervisors;
  readonly contexts: ContextPool;
  readonly facts: Facts;
  readonly tracer?: Tracer | undefined;
  dial(): Channel;
  tellFacts(contextUid: string, facts: JsonObject): void;
}

export interface RunHooks {
  /** The run has started, or has more output. */
  onNews(): void;
  otherRuns(): Json[];
}

/** The values of Order.requires that this release understands. */
export const features: readonly string[] = ["modules", "check", "diff"];

/** Any other run is announced once it has lasted this long, or with its result. */
const announceMs = 100;

/** How long a transfer goes on trying while the mesh is away. */
const transferPatienceMs = 300_000;

/** Takes an ordered run through the executors to its function. Throws if it does not start. */
export async function perform(run: Run, order: Order, workshop: Workshop, hooks: RunHooks): Promise<Outcome> {
  const { invocation } = order;
  const unknown = order.requires.find((feature) => !features.includes(feature));
  if (invocation === null || unknown !== undefined) {
    throw new MusterError("UNIMPLEMENTED", `this agent is too old for the job, which needs ${unknown}: upgrade it`);
  }
  const called = invocation.module
    ? functionOf(invocation.module)
    : findFunction(workshop.functions, invocation.function);
  if (invocation.check && !called.honoursCheck) {
    throw new MusterError("FAILED_PRECONDITION", `${called.name} cannot honour --check, so nothing was run`);
  }
  const args = bindArguments(called, invocation.args, fromStruct(invocation.kwargs));
  const { signal } = run.stop;

  return workshop.execute({ invocation, signal }, async () => {
    // A context that cannot be opened ends the run before it has started.
    const place = called.onGateway
      ? undefined
      : await placeOf(order.route, invocation.user, called.loginOf?.(args), workshop, signal);
    try {
      signal.throwIfAborted();
      return await new Performance(run, { ...order, invocation }, place, workshop, hooks).run((context) =>
        called.run(args, context),
      );
    } finally {
      await place?.release();
    }
  });
}

/** Nothing for a run here, as the agent's own user. */
async function placeOf(
  route: Route | null,
  user: string,
  login: Login | undefined,
  { contexts, memberId }: Workshop,
  signal: AbortSignal,
): Promise<Place | undefined> {
  const hops = hopsOf(route, user, memberId, login);
  try {
    return hops.length > 0 ? await contexts.acquire(hops, signal) : undefined;
  } catch (error) {
    if (!(error instanceof HopError) || login === undefined || login.sudoFrom !== undefined) throw error;
    if (error.trouble === "other") throw new LoginRefused(error.message);
    // A playbook may be about to install Python.
    if (error.trouble === "no-python" && route === null && (user === "" || user === ownName())) return undefined;
    throw error;
  }
}

/** A run from its start to its end. */
class Performance {
  readonly #run: Run;
  readonly #order: Order & { readonly invocation: Invocation };
  readonly #place: Place | undefined;
  readonly #workshop: Workshop;
  readonly #hooks: RunHooks;
  readonly #memberId: string;
  readonly #since = performance.now();
  #channel: Channel | undefined;
  #traceparent: string | undefined;

  constructor(
    run: Run,
    order: Order & { invocation: Invocation },
    place: Place | undefined,
    workshop: Workshop,
    hooks: RunHooks,
  ) {
    this.#run = run;
    this.#order = order;
    this.#place = place;
    this.#workshop = workshop;
    this.#hooks = hooks;
    this.#memberId = order.route?.hops.at(-1)?.name ?? workshop.memberId;
  }

  async run(call: (context: FunctionContext) => Promise<Returned>): Promise<Outcome> {
    const run = this.#run;
    const timeoutMs = toMs(this.#order.invocation.timeout);
    const startedAtMs = Date.now();
    this.#workshop.journal.begin(run.id, {
      digest: run.digest,
      sensitive: run.sensitive,
      function: run.function,
      startedAtMs,
      timeoutMs,
    });
    run.phase = { name: "running", startedAtMs };
    this.#tellFacts();
    // A command's start is announced when the supervisor has it, for only then would it outlive the agent.
    const announcement = setTimeout(this.#hooks.onNews, announceMs).unref();

    const timer =
      timeoutMs === undefined
        ? undefined
        : setTimeout(() => run.stop.abort(Stop.timedOut(timeoutMs)), timeoutMs).unref();
    const parent = validTraceparent(this.#order.traceparent);
    const attributes = { "muster.job.id": run.jobId, "muster.member.id": this.#memberId };
    const span = this.#workshop.tracer?.begin(`exec.${run.function}`, "CONSUMER", parent, attributes);
    this.#traceparent = span?.traceparent ?? parent;
    const outcome = await call(this.#context()).then((returned) => outcomeOf(returned, run, timeoutMs), outcomeOfError);
    span?.end(outcome.status !== "succeeded", {
      "muster.status": outcome.status,
      "process.exit.code": outcome.exitCode,
    });
    clearTimeout(timer);
    clearTimeout(announcement);
    this.#channel?.close();
    return { ...outcome, durationMs: outcome.durationMs ?? performance.now() - this.#since };
  }

  #context(): FunctionContext {
    const { journal, bundles, functions, contexts, supervisors, memberId } = this.#workshop;
    const {
      route,
      invocation: { check, diff, catalogue },
    } = this.#order;
    const hosted = this.#hosted();
    return {
      host: this.#place?.hostFor(hosted) ?? new LocalHost(hosted, (path) => journal.noteDraft(this.#run.id, path)),
      facts: this.#facts(),
      functions,
      catalogue,
      check,
      diff,
      onContext: route !== null,
      bundles: bundles.through(() => this.#depot()),
      depot: () => this.#depot(),
      otherRuns: this.#hooks.otherRuns,
      resetContext() {
        if (route === null) throw invalid(`${memberId} is an agent, and not a context`);
        return contexts.reset(hopsOf(route, "", memberId));
      },
      renewContexts() {
        if (route === null) supervisors.renewContexts();
        return contexts.renew(hopsOf(route, "", memberId));
      },
    };
  }

  #hosted(): HostedRun {
    const {
      jobId,
      dir,
      stop: { signal },
    } = this.#run;
    const { cwd, env, timeout } = this.#order.invocation;
    const onOutput = this.#hooks.onNews;
    const times = () => ({ elapsedMs: performance.now() - this.#since, timeoutMs: toMs(timeout) });
    return {
      dir,
      cwd,
      env: {
        ...(this.#traceparent && { TRACEPARENT: this.#traceparent }),
        ...env,
        MUSTER_JOB_ID: jobId,
        MUSTER_MEMBER_ID: this.#memberId,
      },
      signal,
      onOutput,
      supervise: (command) => this.#workshop.supervisors.run({ ...command, ...times() }, { dir, signal, onOutput }),
    };
  }

  /** The agent's facts are its own whoever asks, and a context's are read there. */
  #facts(): FunctionContext["facts"] {
    const place = this.#place;
    if (place === undefined || this.#order.route === null) return this.#workshop.facts;
    return {
      get values() {
        return place.facts;
      },
      refresh: () => place.refreshFacts().then(() => this.#tellFacts()),
    };
  }

  /** What another user sees there is not the member's own account of itself. */
  #tellFacts(): void {
    const { route, invocation } = this.#order;
    if (route && this.#place && invocation.user === "") this.#workshop.tellFacts(route.contextUid, this.#place.facts);
  }

  #depot(): Depot {
    const { grantId } = this.#order;
    this.#channel ??= this.#workshop.dial();
    return new Depot(this.#channel.stub("FileService"), {
      grantId,
      delivery: { grantId, memberId: this.#memberId },
      signal: this.#run.stop.signal,
      retryMs: transferPatienceMs,
      resumeMs: transferPatienceMs,
    });
  }
}
