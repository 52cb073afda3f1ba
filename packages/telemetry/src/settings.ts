import { quote } from "@muster/base";

// The OTEL_ variables, read as OpenTelemetry's specification has it: an empty one is unset, the
// case of a word does not matter, and a value that makes no sense is warned of and then ignored.

export type Warn = (message: string) => void;

export const protocols = ["http/protobuf", "http/json", "grpc"] as const;
const exporters = ["otlp", "console", "none"];

export interface TraceSettings {
  readonly otlp: (typeof protocols)[number] | undefined;
  readonly console: boolean;
  /** The variables that the SDK reads itself, normalised, since the SDK would misread some valid values. */
  readonly forSdk: Readonly<Record<string, string | undefined>>;
}

interface VariableType {
  readonly expected: string;
  /** Returns undefined if the text is not of this type. */
  read(text: string): string | undefined;
}

const maxInteger = 2 ** 31 - 1;

const oneOf = (...words: readonly string[]): VariableType => ({
  expected: `one of ${words.join(", ")}`,
  read: (text) => words.find((word) => word === text.toLowerCase()),
});
const integerFrom = (min: number): VariableType => ({
  expected: `a whole number from ${min}`,
  read: (text) => (/^\d+$/.test(text) && Number(text) >= min ? String(Math.min(Number(text), maxInteger)) : undefined),
});
const boolean = oneOf("true", "false");
/** 0 means no limit. */
const timeout: VariableType = {
  ...integerFrom(0),
  read: (text) => integerFrom(0).read(text)?.replace(/^0$/, `${maxInteger}`),
};
const ratio: VariableType = {
  expected: "a number from 0 to 1",
  read: (text) => (Number(text) >= 0 && Number(text) <= 1 ? text : undefined),
};
const samplers = ["always_on", "always_off", "traceidratio"].flatMap((name) => [name, `parentbased_${name}`]);

const forOtlp = (suffix: string, type: VariableType) => ({
  [`OTEL_EXPORTER_OTLP_${suffix}`]: type,
  [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`]: type,
});

const types: Readonly<Record<string, VariableType>> = {
  OTEL_TRACES_SAMPLER: oneOf(...samplers),
  OTEL_TRACES_SAMPLER_ARG: ratio,
  OTEL_BSP_SCHEDULE_DELAY: integerFrom(0),
  OTEL_BSP_EXPORT_TIMEOUT: timeout,
  OTEL_BSP_MAX_QUEUE_SIZE: integerFrom(1),
  OTEL_BSP_MAX_EXPORT_BATCH_SIZE: integerFrom(1),
  OTEL_ATTRIBUTE_COUNT_LIMIT: integerFrom(0),
  OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: integerFrom(0),
  OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT: integerFrom(0),
  OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT: integerFrom(0),
  ...forOtlp("PROTOCOL", oneOf(...protocols)),
  ...forOtlp("COMPRESSION", oneOf("gzip", "none")),
  ...forOtlp("TIMEOUT", timeout),
  ...forOtlp("INSECURE", boolean),
};

/** Returns undefined unless the variables ask for traces. */
export function readTraceSettings(env: NodeJS.ProcessEnv, warn: Warn): TraceSettings | undefined {
  function read(name: string, type: VariableType, given = env[name]): string | undefined {
    const text = given?.trim();
    const value = text ? type.read(text) : undefined;
    if (text && value === undefined) warn(`${quote(text)} in ${name} is ignored: it must be ${type.expected}`);
    return value;
  }

  if (read("OTEL_SDK_DISABLED", boolean) === "true") return undefined;
  const listed = (env.OTEL_TRACES_EXPORTER ?? "")
    .split(",")
    .flatMap((word) => read("OTEL_TRACES_EXPORTER", oneOf(...exporters), word) ?? []);
  // The specification's default is to send OTLP to localhost, but muster sends nothing unless it is asked to.
  const hasEndpoint = Boolean(
    env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim() || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim(),
  );
  const [toOtlp, toConsole] = [listed.length === 0 ? hasEndpoint : listed.includes("otlp"), listed.includes("console")];
  if (!toOtlp && !toConsole) return undefined;

  const forSdk = Object.fromEntries(Object.entries(types).map(([name, type]) => [name, read(name, type)]));
  const protocol = forSdk.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? forSdk.OTEL_EXPORTER_OTLP_PROTOCOL;
  const otlp = protocols.find((each) => each === protocol) ?? "http/protobuf";
  return { otlp: toOtlp ? otlp : undefined, console: toConsole, forSdk };
}
