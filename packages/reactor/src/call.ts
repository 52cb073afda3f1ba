import { createHash, randomUUID } from "node:crypto";
import { inspect } from "node:util";
import type { Mesh } from "@muster/client";
import { formatDuration, MusterError, reactorAnnotations } from "@muster/protocol";
import type { Effects } from "./effects.ts";
import type { Handler, Logger } from "./handler.ts";
import type { Shift } from "./shift.ts";

interface Turn {
  readonly handler: Handler;
  readonly logger: Logger;
  readonly depth: number;
  /** The same in a replay, so that its jobs are the same jobs. */
  readonly seed?: string;
}

export const defaultTimeoutMs = 3_600_000;

/** Calls a handler once. At its timeout this throws, and the handler, which nothing can stop, can publish no more. */
export async function call(
  shift: Shift,
  { handler, logger, depth, seed = randomUUID() }: Turn,
  given: object,
): Promise<void> {
  shift.signal.throwIfAborted();
  const { timeoutMs = defaultTimeoutMs } = handler.options;
  const over = new AbortController();
  const { signal } = over;
  const stop = (): void => over.abort(shift.signal.reason);
  const timeOut = (): void =>
    over.abort(new MusterError("DEADLINE_EXCEEDED", `it timed out after ${formatDuration(timeoutMs)}`));
  const timer = setTimeout(timeOut, timeoutMs);
  shift.signal.addEventListener("abort", stop);
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

  const counts = new Map<string, number>();
  const publishing: Promise<unknown>[] = [];
  const mesh = shift.mesh.governedBy({
    annotations: {
      [reactorAnnotations.handler]: `${shift.name}/${handler.id}`,
      [reactorAnnotations.depth]: String(depth + 1),
    },
    requestIdFor(target, name) {
      signal.throwIfAborted();
      const job = JSON.stringify([shift.name, seed, handler.id, target, name]);
      counts.set(job, (counts.get(job) ?? 0) + 1);
      return createHash("sha256")
        .update(`${job}${counts.get(job)}`)
        .digest("hex");
    },
    onMismatch: (job) =>
      logger.warn({ job }, "this job was published before with other arguments, and is not run again"),
    onPublish(stored) {
      publishing.push(stored);
      if (!shift.registry.resources.includes("agent")) return;
      const membersOf = async (jobId: string) => (await shift.mesh.runs(jobId)).map(({ agent }) => agent);
      stored.then(({ jobId }) => shift.effects.expect("job", "agent", membersOf(jobId), depth + 1)).catch(() => {});
    },
  });

  // The connection is the reactor's, and every other handler's.
  mesh.close = async () => {};
  reportEdits(mesh, shift.effects, depth + 1);

  const work = async (): Promise<void> => {
    await handler.run({ ...given, logger, signal, mesh } as never);
    // A job that the handler did not wait for must be stored before the handler counts as done.
    await Promise.allSettled(publishing);
  };
  try {
    await Promise.race([aborted, work()]);
  } catch (thrown) {
    throw thrown instanceof Error ? thrown : new Error(typeof thrown === "string" ? thrown : inspect(thrown));
  } finally {
    clearTimeout(timer);
    shift.signal.removeEventListener("abort", stop);
  }
}

function reportEdits(mesh: Mesh, effects: Effects, depth: number): void {
  for (const method of ["label", "annotate"] as const) {
    const edit = mesh[method].bind(mesh);
    mesh[method] = (...given) => {
      const edited = edit(...given);
      effects.expect(
        "edit",
        "agent",
        edited.then(({ changedIds }) => changedIds),
        depth,
      );
      // A promise of its own, so that a failure which the handler does not wait for is still logged.
      return edited.then();
    };
  }
  const labelJob = mesh.labelJob.bind(mesh);
  mesh.labelJob = (...given) => {
    const edited = labelJob(...given);
    effects.expect(
      "edit",
      "job",
      edited.then(({ changed }) => (changed ? [given[0]] : [])),
      depth,
    );
    return edited.then();
  };
}
