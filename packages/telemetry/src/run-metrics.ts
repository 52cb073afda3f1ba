import type { Metrics } from "./metrics.ts";

/** A run that never started has no duration. */
export type RunObserver = (run: { function: string; status: string; durationMs?: number | undefined }) => void;

/** A publisher can invent function names, so names beyond this many share the label "other". */
const maxFunctionLabels = 100;
const buckets = [0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 1800];

export function runObserver(metrics: Metrics, prefix: "muster" | "muster_agent"): RunObserver {
  const labelNames = ["function", "status"];
  const counter = metrics.counter(`${prefix}_runs_total`, "Runs that got a result.", labelNames);
  const histogram = metrics.histogram(`${prefix}_run_duration_seconds`, "How long runs took.", labelNames, buckets);
  const named = new Set<string>();
  return ({ function: name, status, durationMs }) => {
    if (named.size < maxFunctionLabels) named.add(name);
    const labels = { function: named.has(name) ? name : "other", status };
    counter.inc(labels);
    if (durationMs !== undefined) histogram.observe(labels, durationMs / 1000);
  };
}
