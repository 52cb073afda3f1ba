import type { Address } from "@muster/transport";
import type { Metrics } from "./metrics.ts";
import { readTraceSettings, type Warn } from "./settings.ts";
import type { Tracer } from "./tracer.ts";

export type { Metrics } from "./metrics.ts";
export { type RunObserver, runObserver } from "./run-metrics.ts";
export type { CallSpan, Span, Tracer } from "./tracer.ts";

/** Returns undefined, and loads nothing, unless OpenTelemetry's variables ask for traces. */
export async function startTracing(serviceName: string, log: { warn: Warn }): Promise<Tracer | undefined> {
  const warn: Warn = (message) => log.warn(message);
  const settings = readTraceSettings(process.env, warn);
  return settings && new (await import("./tracer.ts")).Tracer(serviceName, settings, warn);
}

/** Serves /metrics at `address`. Without an address, returns undefined and loads nothing. */
export async function startMetrics(address: Address | undefined): Promise<Metrics | undefined> {
  return address && (await import("./metrics.ts")).Metrics.listen(address);
}
