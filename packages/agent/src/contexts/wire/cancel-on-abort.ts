import type { ContextConnection } from "./connection.ts";
import type { Exchange } from "./exchange.ts";

/** Longer than it can take to stop a command's processes. */
const confirmMs = 35_000;

/**
 * Has the far side stop an exchange when `signal` aborts. Its result then says whether that came in time.
 * One that never says so costs the link, whose closing is the only means left to stop it.
 */
export function cancelOnAbort(link: ContextConnection, exchange: Exchange, signal: AbortSignal): void {
  let timer: NodeJS.Timeout | undefined;
  const cancel = (): void => {
    exchange.cancel();
    timer = setTimeout(() => link.close("it did not confirm that it had stopped"), confirmMs).unref();
  };
  const forget = (): void => {
    signal.removeEventListener("abort", cancel);
    clearTimeout(timer);
  };
  if (signal.aborted) cancel();
  else signal.addEventListener("abort", cancel, { once: true });
  exchange.result.then(forget, forget);
}
