import { hasCode } from "@muster/protocol";
import { useSyncExternalStore } from "react";
import { isTransient } from "./http.ts";

/** A call that fails is tried again sooner than this. One that is not has left the screen. */
const forgetMs = 4000;

const failing = new Map<string, number>();
const listeners = new Set<() => void>();
let onSignedOut = (): void => {};

/** Every read reports how it went. The console is out of touch while any of them keeps failing. */
export function report(source: string, error?: unknown): void {
  if (hasCode(error, "UNAUTHENTICATED")) onSignedOut();
  const wasOut = failing.size > 0;
  clearTimeout(failing.get(source));
  if (isTransient(error))
    failing.set(
      source,
      window.setTimeout(() => report(source), forgetMs),
    );
  else failing.delete(source);
  if (wasOut !== failing.size > 0) for (const listener of listeners) listener();
}

export function whenSignedOut(listener: () => void): void {
  onSignedOut = listener;
}

export function useOutage(): boolean {
  return useSyncExternalStore(subscribe, () => failing.size > 0);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
