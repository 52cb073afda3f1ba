import { createHash, randomUUID } from "node:crypto";
import { inspect } from "node:util";
import type { Mesh } from "@muster/client";
import { formatDuration, MusterError, reactorAnnotations } from "@muster/protocol";
import type { ActiveReactor } from "./active-reactor.ts";
import type { EffectTracker } from "./effect-tracker.ts";
import type { Handler, Logger } from "./handler.ts";

interface HandlerCall {
  readonly handler: Handler;
  readonly logger: Logger;
  readonly depth: number;
  /**
   * Request ids are derived from this. A replay has the same seed, and so finds its earlier jobs instead of starting
   * others.
   */
  readonly seed?: string;
}

export const defaultTimeoutMs = 3_600_000;

/**
 * Calls a handler once. At the timeout this throws. The handler itself cannot be stopped, but it can publish no more
 * jobs.
 */
export async function callHandler(
  reactor: ActiveReactor,
  { handler, logger, depth, seed = randomUUID() }: HandlerCall,
  context: object,
): Promise<void> {
  reactor.signal.throwIfAborted();
  const { timeoutMs = defaultTimeoutMs } = handler.options;
  const abort = new AbortController();
  const { signal } = abort;
  const stop = (): void => abort.abort(reactor.signal.reason);
  const timeOut = (): void =>
    abort.abort(new MusterError("DEADLINE_EXCEEDED", `it timed out after ${formatDuration(timeoutMs)}`));
  const timer = setTimeout(timeOut, timeoutMs);
  reactor.signal.addEventListener("abort", stop);
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

  const counts = new Map<string, number>();
  const publishing: Promise<unknown>[] = [];
  const mesh = reactor.mesh.governedBy({
    annotations: {
      [reactorAnnotations.handler]: `${reactor.name}/${handler.id}`,
      [reactorAnnotations.depth]: String(depth + 1),
    },
    requestIdFor(target, name) {
      signal.throwIfAborted();
      const job = JSON.stringify([reactor.name, seed, handler.id, target, name]);
      counts.set(job, (counts.get(job) ?? 0) + 1);
      return createHash("sha256")
        .update(`${job}${counts.get(job)}`)
        .digest("hex");
    },
    onMismatch: (job) =>
      logger.warn({ job }, "this job was published before with other arguments, and is not run again"),
    onPublish(stored) {
      publishing.push(stored);
      if (!reactor.registry.resources.includes("agent")) return;
      const membersOf = async (jobId: string) => (await reactor.mesh.runs(jobId)).map(({ agent }) => agent);
      stored.then(({ jobId }) => reactor.effects.expect("job", "agent", membersOf(jobId), depth + 1)).catch(() => {});
    },
  });

  // The reactor and every handler share the connection, so a handler must not close it.
  mesh.close = async () => {};
  trackEdits(mesh, reactor.effects, depth + 1);

  const work = async (): Promise<void> => {
    await handler.run({ ...context, logger, signal, mesh } as never);
    // A job that the handler did not wait for must be stored before the handler counts as done.
    await Promise.allSettled(publishing);
  };
  try {
    await Promise.race([aborted, work()]);
  } catch (thrown) {
    throw thrown instanceof Error ? thrown : new Error(typeof thrown === "string" ? thrown : inspect(thrown));
  } finally {
    clearTimeout(timer);
    reactor.signal.removeEventListener("abort", stop);
  }
}

function trackEdits(mesh: Mesh, effects: EffectTracker, depth: number): void {
  for (const method of ["label", "annotate"] as const) {
    const edit = mesh[method].bind(mesh);
    mesh[method] = (...args) => {
      const edited = edit(...args);
      effects.expect(
        "edit",
        "agent",
        edited.then(({ changedIds }) => changedIds),
        depth,
      );
      // Returns a new promise, so that a failure that the handler does not await is still logged as unhandled.
      return edited.then();
    };
  }
  const labelJob = mesh.labelJob.bind(mesh);
  mesh.labelJob = (...args) => {
    const edited = labelJob(...args);
    effects.expect(
      "edit",
      "job",
      edited.then(({ changed }) => (changed ? [args[0]] : [])),
      depth,
    );
    return edited.then();
  };
}
