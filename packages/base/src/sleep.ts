import { Notifier } from "./notifier.ts";

/** Waits for `ms`. If `signal` aborts first, throws its reason. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await new Notifier().wait(signal, ms);
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
}
