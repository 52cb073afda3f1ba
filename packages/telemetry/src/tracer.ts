import { invalid, quote, version } from "@muster/protocol";
import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as OverGrpc } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as AsJson } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as AsProtobuf } from "@opentelemetry/exporter-trace-otlp-proto";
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

const exporters = new Map<string, new () => SpanExporter>([
  ["http/protobuf", AsProtobuf],
  ["http/json", AsJson],
  ["grpc", OverGrpc],
]);

/** Spans, whose parents are always named. Nothing is kept in an async context, and nothing is patched. */
export class Tracer {
  readonly #provider: BasicTracerProvider;

  constructor(serviceName: string, exporter: string) {
    const resource = defaultResource()
      .merge(resourceFromAttributes({ "service.name": serviceName, "service.version": version }))
      .merge(detectResources({ detectors: [envDetector] }));
    const spanProcessors = [new BatchSpanProcessor(exporterOf(exporter))];
    this.#provider = new BasicTracerProvider({ resource, spanProcessors });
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

function exporterOf(name: string): SpanExporter {
  if (name === "console") return new ConsoleSpanExporter();
  if (name !== "otlp") throw invalid(`OTEL_TRACES_EXPORTER is ${quote(name)}, and must be otlp, console or none`);
  const protocol =
    process.env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || process.env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  const Exporter = exporters.get(protocol);
  if (!Exporter)
    throw invalid(`the OTLP protocol is ${quote(protocol)}, and must be one of ${[...exporters.keys()].join(", ")}`);
  return new Exporter();
}
