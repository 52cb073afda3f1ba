import { errorCodes, resultStatuses, version } from "@muster/protocol";
import { webSocketPath } from "../http/upgrades.ts";
import { jsonLinesType } from "./json-lines.ts";
import { commentOf, JsonSchemas, refTo, type Schema } from "./json-schemas.ts";
import { type Method, methodOf, publicMethods } from "./methods.ts";

const text = { type: "string" };

/** The two forms that no .proto file describes. */
const ownSchemas: Readonly<Record<string, Schema>> = {
  Error: {
    type: "object",
    required: ["code", "message"],
    properties: {
      code: { ...text, enum: errorCodes.slice(1).map((code) => code.toLowerCase().replace("cancelled", "canceled")) },
      message: { ...text, description: "A sentence for people. Programs decide on the code and the details." },
      details: {
        type: "array",
        description: "A google.rpc.ErrorInfo, if the error has a reason. `debug` holds it as JSON.",
        items: { type: "object", properties: { type: text, value: text, debug: { type: "object" } } },
      },
    },
  },
  ResultLine: {
    type: "object",
    description: "How one member's run ended, as `muster run --json` prints it.",
    required: ["job", "agent", "status"],
    properties: {
      job: text,
      agent: text,
      status: { ...text, enum: resultStatuses },
      reason: text,
      exitCode: { type: "integer" },
      stdout: text,
      stdoutBase64: text,
      stderr: text,
      stderrBase64: text,
      value: {},
      error: text,
      startedAt: { ...text, format: "date-time" },
      durationMs: { type: "integer" },
      truncated: { type: "boolean" },
    },
  },
};

const failure = { description: "The call failed.", content: { "application/json": { schema: refTo("Error") } } };

/** The HTTP API in OpenAPI 3.1, made from the .proto files and their comments. */
export function openApiOf(url: string): object {
  const schemas = new JsonSchemas();
  const methods = publicMethods.filter(({ definition }) => !definition.requestStream);
  const run = methodOf("PublisherService", "Run");
  const paths = {
    "/v1/run": {
      post: {
        ...operationOf(run, schemas),
        operationId: "RunToLines",
        responses: responsesOf("One line for each member, as its run ends.", jsonLinesType, refTo("ResultLine")),
      },
    },
    "/v1/output": { get: outputOperation },
    [webSocketPath]: { get: tunnelOperation(methodOf("TunnelService", "OpenTunnel"), schemas) },
    "/download/{sha256}": { get: downloadOperation },
    "/healthz": { get: healthOperation },
    ...Object.fromEntries(methods.map((method) => [method.definition.path, { post: operationOf(method, schemas) }])),
  };
  const services = new Set(methods.map(({ descriptor }) => descriptor.parent));
  return {
    openapi: "3.1.0",
    info: {
      title: "muster",
      version,
      description: "Run commands on a fleet of machines, and account for every machine.",
    },
    servers: [{ url }],
    security: [{ token: [] }],
    tags: [...services].map((service) => ({ name: service.name, description: commentOf(service) })),
    paths,
    components: {
      securitySchemes: {
        token: { type: "http", scheme: "bearer", description: "An API token, or a session's secret." },
      },
      schemas: { ...ownSchemas, ...schemas.byName },
    },
  };
}

function operationOf({ descriptor, definition, needsToken }: Method, schemas: JsonSchemas): object {
  const output = schemas.add(descriptor.output);
  return {
    operationId: descriptor.name,
    tags: [descriptor.parent.name],
    description: commentOf(descriptor),
    ...(!needsToken && { security: [] }),
    requestBody: { required: true, content: { "application/json": { schema: schemas.add(descriptor.input) } } },
    responses: definition.responseStream
      ? responsesOf("One message on each line. Skip blank lines.", jsonLinesType, output)
      : responsesOf("The call succeeded.", "application/json", output),
  };
}

function responsesOf(description: string, type: string, schema: Schema): object {
  return { 200: { description, content: { [type]: { schema } } }, default: failure };
}

/** OpenAPI has no words for a WebSocket's messages, so the description names their schemas. */
function tunnelOperation({ descriptor }: Method, schemas: JsonSchemas): object {
  const { name, parent, input, output } = descriptor;
  for (const message of [input, output]) schemas.add(message);
  const framing = [
    `A WebSocket. Each text message is one ${input.name} from the caller, or one ${output.name} to it.`,
    'Skip the empty ones. A call that fails sends `{"error": Error}` last. End the input with a frame that has `eof`.',
  ];
  return {
    operationId: name,
    tags: [parent.name],
    description: `${framing.join(" ")}\n\n${commentOf(descriptor)}`,
    responses: { 101: { description: "The WebSocket is open." }, default: failure },
  };
}

const outputOperation = {
  operationId: "DownloadOutput",
  tags: ["JobResultService"],
  description: "The exact bytes that one run has written so far. Needs the viewer role.",
  parameters: [
    { name: "job", in: "query", required: true, schema: text },
    { name: "member", in: "query", required: true, schema: text },
    { name: "stream", in: "query", schema: { ...text, enum: ["stdout", "stderr"], default: "stdout" } },
  ],
  responses: responsesOf("The output.", "application/octet-stream", { ...text, format: "binary" }),
};

const downloadOperation = {
  operationId: "DownloadRelease",
  tags: ["ReleaseService"],
  description: "A release's archive, or its install.sh.",
  security: [],
  parameters: [{ name: "sha256", in: "path", required: true, schema: text }],
  responses: responsesOf("The file.", "application/octet-stream", { ...text, format: "binary" }),
};

const health = { "application/json": { schema: { type: "object", properties: { status: text } } } };
const healthOperation = {
  operationId: "CheckHealth",
  tags: ["PublisherService"],
  description: "Says whether this publisher has all that it needs.",
  security: [],
  responses: { 200: { description: "It has.", content: health }, 503: { description: "It has not.", content: health } },
};
