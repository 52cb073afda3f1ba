import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { sleep } from "@muster/base";
import type { Mesh } from "@muster/client";
import { hasCode, invalid, MusterError } from "@muster/protocol";
import pLimit from "p-limit";
import type { ActiveReactor } from "./active-reactor.ts";
import { defaultTimeoutMs } from "./call-handler.ts";
import { ChangeConsumer } from "./change-consumer.ts";
import { CycleQueues } from "./cycle-queues.ts";
import { EffectTracker } from "./effect-tracker.ts";
import type { Logger } from "./handler.ts";
import { startLeaseThread } from "./lease-thread.ts";
import { getDefaultRegistry } from "./on.ts";
import { Progress, retryWhileUnavailable } from "./progress.ts";
import type { Registry } from "./registry.ts";
import { jobSource, memberSource } from "./sources.ts";

export interface ReactorOptions {
  readonly mesh: Mesh;
  /** The reactor's progress is stored under this name. Of the copies that share a name, one is active. */
  readonly name: string;
  /** Such as pino's. */
  readonly logger: Logger;
  /** Stops the reactor. Handlers that are running are left unfinished, for the next copy. */
  readonly signal: AbortSignal;
  readonly registry?: Registry | undefined;
  /** How many handlers may run at once. Default: 16. */
  readonly concurrency?: number | undefined;
}

const renewalMs = 1000;

/** Runs a reactor until its signal aborts. Throws only for failures that a retry would not fix. */
export async function runReactor(options: ReactorOptions): Promise<void> {
  const { mesh, name, logger, signal, concurrency = 16 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1) throw invalid("the concurrency must be at least 1");
  // A mesh that is not there at the start is more likely a wrong address than an outage.
  await mesh.reactors.list();
  while (!signal.aborted) {
    const holder = randomUUID();
    try {
      await acquireLease(options, holder);
      await runWhileActive({ ...options, concurrency }, holder);
    } catch (error) {
      if (!signal.aborted && !hasCode(error, "ABORTED")) throw error;
      if (!signal.aborted) logger.warn("another copy has taken over");
    } finally {
      await mesh.reactors.hold({ name, holder, release: true }).catch(() => {});
    }
  }
}

async function acquireLease({ mesh, name, logger, signal }: ReactorOptions, holder: string): Promise<void> {
  for (let hasLogged = false; ; hasLogged = true) {
    const { active, address } = await retryWhileUnavailable(() => mesh.reactors.hold({ name, holder }), signal);
    if (active) return;
    if (!hasLogged) logger.info({ active: address }, "standby: another copy of this reactor is active");
    await sleep(renewalMs, signal);
  }
}

/** Runs the reactor for as long as this copy is the active one. Always ends by throwing. */
async function runWhileActive(
  options: ReactorOptions & { readonly concurrency: number },
  holder: string,
): Promise<void> {
  const { mesh, name, logger, registry = getDefaultRegistry() } = options;
  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  const signal = AbortSignal.any([options.signal, failure.signal]);
  setMaxListeners(0, signal);

  async function keepLease(): Promise<never> {
    while ((await retryWhileUnavailable(() => mesh.reactors.hold({ name, holder, renewal: true }), signal)).active) {
      await sleep(renewalMs, signal);
    }
    throw new MusterError("ABORTED", "another copy has taken over");
  }

  let saving: Promise<unknown> | undefined;
  async function begin(): Promise<void> {
    const progress = await retryWhileUnavailable(() => Progress.read(mesh, name, holder), signal);
    saving = progress.keepSaving(signal).catch(fail);
    const reactor: ActiveReactor = {
      name,
      holder,
      mesh,
      registry,
      progress,
      effects: new EffectTracker(),
      logger,
      signal,
      fail,
      limit: pLimit(options.concurrency),
    };
    const queues = new CycleQueues(reactor);
    const consumers = {
      agent: new ChangeConsumer(memberSource(mesh, name), reactor, queues),
      job: new ChangeConsumer(jobSource(mesh), reactor, queues),
    };
    const caughtUp = Object.entries(consumers).map(([resource, consumer]) =>
      registry.resources.some((watched) => watched === resource)
        ? new Promise<void>((resolve) => consumer.run(resolve).catch(fail))
        : consumer.abandon(),
    );
    await Promise.all(caughtUp);
    logger.info({ watching: registry.resources }, "active");
    queues.open();
  }

  signal.throwIfAborted();
  const renewing = keepLease().catch(fail);
  const handlers = registry.resources.flatMap((resource) => registry.handlersOf(resource));
  const maxBlockMs = Math.max(defaultTimeoutMs, ...handlers.map(({ options }) => options.timeoutMs ?? 0));
  const connection = mesh.reactors.settings;
  const endThread = await startLeaseThread({ connection, name, holder, renewalMs, maxBlockMs }, logger);
  if (!signal.aborted) {
    begin().catch(fail);
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
  }
  // The outcome of a handler that has just ended is still stored.
  await Promise.all([renewing, saving, endThread()]);
  throw signal.reason;
}
