import { invalid, quote, version } from "@muster/protocol";
import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ConsoleSpanExporter,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";

export interface Span {
  /** For what this span leads to. */
  readonly traceparent: string;
  end(failed: boolean, attributes?: Attributes): void;
}

const closePatienceMs = 2000;

/** Spans, whose parents are always named. Nothing is kept in an async context, and nothing is patched. */
export class Tracer {
  readonly #provider: BasicTracerProvider;

  private constructor(provider: BasicTracerProvider) {
    this.#provider = provider;
  }

  static async start(serviceName: string, exporter: string): Promise<Tracer> {
    const resource = defaultResource()
      .merge(resourceFromAttributes({ "service.name": serviceName, "service.version": version }))
      .merge(detectResources({ detectors: [envDetector] }));
    const spanProcessors = [new BatchSpanProcessor(await exporterOf(exporter))];
    return new Tracer(new BasicTracerProvider({ resource, spanProcessors }));
  }

  begin(name: string, kind: "SERVER" | "CONSUMER", parent: string | undefined, attributes: Attributes): Span {
    const [, traceId, spanId = "", flags] = parent?.split("-") ?? [];
    const context = traceId
      ? trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: Number(`0x${flags}`), isRemote: true })
      : ROOT_CONTEXT;
    const span = this.#provider.getTracer("muster").startSpan(name, { kind: SpanKind[kind], attributes }, context);
    const own = span.spanContext();
    return {
      traceparent: `00-${own.traceId}-${own.spanId}-0${own.traceFlags & 1}`,
      end(failed, more = {}) {
        if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
        span.setAttributes(more).end();
      },
    };
  }

  /** Sends what is left, unless the collector is slow. */
  async close(): Promise<void> {
    const patience = new Promise((resolve) => setTimeout(resolve, closePatienceMs).unref());
    await Promise.race([this.#provider.shutdown().catch(() => {}), patience]);
  }
}

async function exporterOf(name: string): Promise<SpanExporter> {
  if (name === "console") return new ConsoleSpanExporter();
  if (name !== "otlp") throw invalid(`OTEL_TRACES_EXPORTER is ${quote(name)}, and must be otlp, console or none`);
  const protocol =
    process.env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || process.env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  if (protocol === "http/protobuf")
    return new (await import("@opentelemetry/exporter-trace-otlp-proto")).OTLPTraceExporter();
  if (protocol === "http/json")
    return new (await import("@opentelemetry/exporter-trace-otlp-http")).OTLPTraceExporter();
  if (protocol === "grpc") return new (await import("@opentelemetry/exporter-trace-otlp-grpc")).OTLPTraceExporter();
  throw invalid(`the OTLP protocol is ${quote(protocol)}, and must be http/protobuf, http/json or grpc`);
}
