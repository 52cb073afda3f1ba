import type { ContextConnection } from "./connection.ts";
import type { Exchange } from "./exchange.ts";

/** Longer than a context can take to stop a command's processes. */
const confirmTimeoutMs = 35_000;

/**
 * Cancels an exchange when `signal` aborts. The exchange's result then says whether it stopped or had already finished.
 * If no result comes, the connection is closed, since that is the only other way to stop the operation.
 */
export function cancelOnAbort(connection: ContextConnection, exchange: Exchange, signal: AbortSignal): void {
  let timer: NodeJS.Timeout | undefined;
  const cancel = (): void => {
    exchange.cancel();
    timer = setTimeout(() => connection.close("it did not confirm that it had stopped"), confirmTimeoutMs).unref();
  };
  const cleanUp = (): void => {
    signal.removeEventListener("abort", cancel);
    clearTimeout(timer);
  };
  if (signal.aborted) cancel();
  else signal.addEventListener("abort", cancel, { once: true });
  exchange.result.then(cleanUp, cleanUp);
}
