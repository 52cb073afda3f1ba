import { expect, test } from "vitest";
import { readTraceSettings } from "./settings.ts";

const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector:4318" };
const byDefault = { otlp: "http/protobuf", console: false };

function read(env: NodeJS.ProcessEnv) {
  const warnings: string[] = [];
  return { settings: readTraceSettings(env, (message) => warnings.push(message)), warnings };
}

test.each([
  {},
  { OTEL_TRACES_EXPORTER: "", OTEL_EXPORTER_OTLP_ENDPOINT: " " },
  { ...endpoint, OTEL_TRACES_EXPORTER: "None" },
  { ...endpoint, OTEL_SDK_DISABLED: "TRUE" },
])("%j asks for no traces", (env) => {
  expect(read(env)).toEqual({ settings: undefined, warnings: [] });
});

test.each([
  [{ OTEL_TRACES_EXPORTER: "", OTEL_EXPORTER_OTLP_PROTOCOL: "" }, byDefault],
  [{ OTEL_TRACES_EXPORTER: "otlp,console" }, { otlp: "http/protobuf", console: true }],
  [{ OTEL_TRACES_EXPORTER: " Console , console," }, { otlp: undefined, console: true }],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "GRPC" }, { otlp: "grpc" }],
  [{ OTEL_TRACES_SAMPLER: "ALWAYS_OFF" }, { forSdk: { OTEL_TRACES_SAMPLER: "always_off" } }],
  [{ OTEL_BSP_EXPORT_TIMEOUT: "0" }, { forSdk: { OTEL_BSP_EXPORT_TIMEOUT: "2147483647" } }],
])("reads %j", (env, settings) => {
  expect(read({ ...endpoint, ...env })).toMatchObject({ settings, warnings: [] });
});

test.each([
  ["OTEL_SDK_DISABLED", "1"],
  ["OTEL_TRACES_EXPORTER", "zipkin"],
  ["OTEL_EXPORTER_OTLP_PROTOCOL", "http"],
  ["OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "zstd"],
  ["OTEL_EXPORTER_OTLP_TIMEOUT", "10s"],
  ["OTEL_TRACES_SAMPLER", "xray"],
  ["OTEL_TRACES_SAMPLER_ARG", "50%"],
  ["OTEL_BSP_SCHEDULE_DELAY", "-1"],
  ["OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "0"],
])("warns of %s=%s, and goes on as if it were unset", (name, value) => {
  expect(read({ ...endpoint, [name]: value })).toEqual({
    settings: read(endpoint).settings,
    warnings: [expect.stringContaining(`"${value}" in ${name} is ignored`)],
  });
});
