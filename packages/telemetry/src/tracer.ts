import { type ErrorCode, version } from "@muster/protocol";
import { type Attributes, DiagLogLevel, diag, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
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
import type { TraceSettings, Warn } from "./settings.ts";

export interface Span {
  /** The parent to give to the spans that this span causes. */
  readonly traceparent: string;
  end(failed: boolean, attributes?: Attributes): void;
}

export interface CallSpan extends Pick<Span, "traceparent"> {
  end(code: ErrorCode | "OK"): void;
}

const closeTimeoutMs = 2000;

const otlpExporters = { "http/protobuf": AsProtobuf, "http/json": AsJson, grpc: OverGrpc };

/** By the conventions for gRPC, any other status is the caller's doing, and no error of the server's span. */
const serverErrors = new Set(["UNKNOWN", "DEADLINE_EXCEEDED", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"]);

/** Makes spans. The caller always names the parent: nothing is kept in an async context, and no library is patched. */
export class Tracer {
  readonly #provider: BasicTracerProvider;

  constructor(serviceName: string, settings: TraceSettings, warn: Warn) {
    const report = (message: string): void => warn(`OpenTelemetry: ${message}`);
    const ignore = (): void => {};
    diag.setLogger(
      { error: report, warn: report, info: ignore, debug: ignore, verbose: ignore },
      { logLevel: DiagLogLevel.WARN, suppressOverrideMessage: true },
    );
    const resource = defaultResource()
      .merge(resourceFromAttributes({ "service.name": serviceName, "service.version": version }))
      .merge(detectResources({ detectors: [envDetector] }));
    this.#provider = withVariables(settings.forSdk, () => {
      const spanProcessors = exportersOf(settings, warn).map((exporter) => new BatchSpanProcessor(exporter));
      return new BasicTracerProvider({ resource, spanProcessors });
    });
  }

  /** For a call that this process serves. `method` is as in "muster.v1.FileService/Fetch". */
  beginCall(method: string, parent: string | undefined): CallSpan {
    const span = this.begin(method, "SERVER", parent, { "rpc.system.name": "grpc", "rpc.method": method });
    return {
      traceparent: span.traceparent,
      end(code) {
        const failed = serverErrors.has(code);
        span.end(failed, { "rpc.response.status_code": code, "error.type": failed ? code : undefined });
      },
    };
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
    const timeout = new Promise((resolve) => setTimeout(resolve, closeTimeoutMs).unref());
    await Promise.race([this.#provider.shutdown().catch(() => {}), timeout]);
  }
}

function exportersOf({ otlp, console }: TraceSettings, warn: Warn): SpanExporter[] {
  const exporters: SpanExporter[] = console ? [new ConsoleSpanExporter()] : [];
  try {
    if (otlp) exporters.push(new otlpExporters[otlp]());
  } catch {
    // The exporter's error is not shown, since it may quote a header that holds a secret.
    warn("no spans are sent over OTLP: its endpoint or its headers are malformed");
  }
  return exporters;
}

/** The SDK takes its settings from the environment, which is put back afterwards for the commands that inherit it. */
function withVariables<Result>(variables: TraceSettings["forSdk"], build: () => Result): Result {
  const assign = (values: TraceSettings["forSdk"]): void => {
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
  const before = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]));
  assign(variables);
  try {
    return build();
  } finally {
    assign(before);
  }
}
