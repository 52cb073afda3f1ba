import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { messageOf } from "@muster/base";
import type { ConnectOptions } from "@muster/client";
import type { Logger } from "./handler.ts";

export interface LeaseOrder {
  readonly connection: ConnectOptions;
  readonly name: string;
  readonly holder: string;
  readonly renewalMs: number;
  /** A main thread that is blocked for longer is taken to hang, and loses its place. */
  readonly longestBlockMs: number;
}

/**
 * Renews a reactor's place from a second thread, which goes on while a handler blocks the
 * event loop, as `execSync` does. Returns what ends it. lease-worker.ts is the other end.
 */
export async function startLeaseThread(order: LeaseOrder, logger: Logger): Promise<() => Promise<unknown>> {
  const worker = new Worker(new URL("./reactor-lease.js", import.meta.url), { workerData: order, execArgv: [] });
  worker.on("error", (error) =>
    logger.warn(`a handler that blocks for 5 s will lose this copy its place: ${messageOf(error)}`),
  );
  const pulse = setInterval(() => worker.postMessage("alive"), order.renewalMs);
  await once(worker, "message").catch(() => {});
  return () => {
    clearInterval(pulse);
    return worker.terminate();
  };
}
