import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { messageOf } from "@muster/base";
import type { ConnectOptions } from "@muster/client";
import type { Logger } from "./handler.ts";

export interface LeaseSettings {
  readonly connection: ConnectOptions;
  readonly name: string;
  readonly holder: string;
  readonly renewalMs: number;
  /** If the main thread is blocked for longer, it is taken to hang, and the lease is left to expire. */
  readonly maxBlockMs: number;
}

/**
 * Renews the lease that makes this copy the active one. A second thread does that, so that it goes on while a handler
 * blocks the event loop, as `execSync` does. Returns a function that ends the thread. lease-worker.ts is the thread's
 * code.
 */
export async function startLeaseThread(settings: LeaseSettings, logger: Logger): Promise<() => Promise<unknown>> {
  const worker = new Worker(new URL("./reactor-lease.js", import.meta.url), { workerData: settings, execArgv: [] });
  worker.on("error", (error) =>
    logger.warn(`a handler that blocks for 5 s will lose this copy its place: ${messageOf(error)}`),
  );
  const heartbeat = setInterval(() => worker.postMessage("alive"), settings.renewalMs);
  await once(worker, "message").catch(() => {});
  return () => {
    clearInterval(heartbeat);
    return worker.terminate();
  };
}
