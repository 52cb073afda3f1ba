import type { RunObserver } from "@muster/telemetry";

/** As runs.lua lists them. */
export type EndedRuns = [name: string, status: string, durationMs?: string][];

export function observeAll(ended: EndedRuns, observe: RunObserver | undefined): void {
  for (const [name, status, ms] of ended)
    observe?.({ function: name, status, durationMs: ms ? Number(ms) : undefined });
}
