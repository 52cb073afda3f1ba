import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { sleep } from "@muster/base";
import type { Mesh } from "@muster/client";
import { hasCode, invalid, MusterError } from "@muster/protocol";
import pLimit from "p-limit";
import { defaultTimeoutMs } from "./call.ts";
import { Effects } from "./effects.ts";
import type { Logger } from "./handler.ts";
import { Intake } from "./intake.ts";
import { Lanes } from "./lanes.ts";
import { startLeaseThread } from "./lease-thread.ts";
import { getDefaultRegistry } from "./on.ts";
import { Progress, persistently } from "./progress.ts";
import type { Registry } from "./registry.ts";
import type { Shift } from "./shift.ts";
import { jobSource, memberSource } from "./sources.ts";

export interface ReactorOptions {
  readonly mesh: Mesh;
  /** Its progress is stored under this. Of the copies with one name, one is active. */
  readonly name: string;
  /** Such as pino's. */
  readonly logger: Logger;
  /** Stops it. Handlers that are at work are left unfinished, for the next copy. */
  readonly signal: AbortSignal;
  readonly registry?: Registry | undefined;
  /** How many handlers may be at work at once. Default: 16. */
  readonly concurrency?: number | undefined;
}

const renewalMs = 1000;

/** Runs a reactor until its signal aborts. It throws only for what trying again would not mend. */
export async function runReactor(options: ReactorOptions): Promise<void> {
  const { mesh, name, logger, signal, concurrency = 16 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1) throw invalid("the concurrency must be at least 1");
  // A mesh that is not there at the start is more likely a wrong address than an outage.
  await mesh.reactors.list();
  while (!signal.aborted) {
    const holder = randomUUID();
    try {
      await waitForPlace(options, holder);
      await work({ ...options, concurrency }, holder);
    } catch (error) {
      if (!signal.aborted && !hasCode(error, "ABORTED")) throw error;
      if (!signal.aborted) logger.warn("another copy has taken over");
    } finally {
      await mesh.reactors.hold({ name, holder, release: true }).catch(() => {});
    }
  }
}

async function waitForPlace({ mesh, name, logger, signal }: ReactorOptions, holder: string): Promise<void> {
  for (let told = false; ; told = true) {
    const { active, address } = await persistently(() => mesh.reactors.hold({ name, holder }), signal);
    if (active) return;
    if (!told) logger.info({ active: address }, "standby: another copy of this reactor is active");
    await sleep(renewalMs, signal);
  }
}

/** One shift. It ends by throwing. */
async function work(options: ReactorOptions & { readonly concurrency: number }, holder: string): Promise<void> {
  const { mesh, name, logger, registry = getDefaultRegistry() } = options;
  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  const signal = AbortSignal.any([options.signal, failure.signal]);
  setMaxListeners(0, signal);

  async function keepPlace(): Promise<never> {
    while ((await persistently(() => mesh.reactors.hold({ name, holder, renewal: true }), signal)).active) {
      await sleep(renewalMs, signal);
    }
    throw new MusterError("ABORTED", "another copy has taken over");
  }

  let saving: Promise<unknown> | undefined;
  async function begin(): Promise<void> {
    const progress = await persistently(() => Progress.read(mesh, name, holder), signal);
    saving = progress.keepSaving(signal).catch(fail);
    const shift: Shift = {
      name,
      holder,
      mesh,
      registry,
      progress,
      effects: new Effects(),
      logger,
      signal,
      fail,
      limit: pLimit(options.concurrency),
    };
    const lanes = new Lanes(shift);
    const intakes = {
      agent: new Intake(memberSource(mesh, name), shift, lanes),
      job: new Intake(jobSource(mesh), shift, lanes),
    };
    const caughtUp = Object.entries(intakes).map(([resource, intake]) =>
      registry.resources.some((watched) => watched === resource)
        ? new Promise<void>((resolve) => intake.run(resolve).catch(fail))
        : intake.abandon(),
    );
    await Promise.all(caughtUp);
    logger.info({ watching: registry.resources }, "active");
    lanes.open();
  }

  signal.throwIfAborted();
  const renewing = keepPlace().catch(fail);
  const handlers = registry.resources.flatMap((resource) => registry.handlersOf(resource));
  const longestBlockMs = Math.max(defaultTimeoutMs, ...handlers.map(({ options }) => options.timeoutMs ?? 0));
  const connection = mesh.reactors.settings;
  const endThread = await startLeaseThread({ connection, name, holder, renewalMs, longestBlockMs }, logger);
  if (!signal.aborted) {
    begin().catch(fail);
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
  }
  // The outcome of a handler that has just ended is still stored.
  await Promise.all([renewing, saving, endThread()]);
  throw signal.reason;
}
