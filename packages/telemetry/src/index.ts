import type { Address } from "@muster/protocol";
import type { Metrics } from "./metrics.ts";
import type { Tracer } from "./tracer.ts";

export type { Metrics } from "./metrics.ts";
export { type RunObserver, runObserver } from "./run-metrics.ts";
export type { Span, Tracer } from "./tracer.ts";

/** Nothing, unless the standard variables ask for traces. */
export async function startTracing(serviceName: string): Promise<Tracer | undefined> {
  const { env } = process;
  const hasEndpoint = env.OTEL_EXPORTER_OTLP_ENDPOINT || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;
  const exporter = env.OTEL_TRACES_EXPORTER || (hasEndpoint ? "otlp" : "none");
  if (exporter === "none" || env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return undefined;
  return new (await import("./tracer.ts")).Tracer(serviceName, exporter);
}

/** Serves /metrics there. Nothing without an address. */
export async function startMetrics(address: Address | undefined): Promise<Metrics | undefined> {
  return address && (await import("./metrics.ts")).Metrics.listen(address);
}
