// Prints TypeScript for what protobufjs has parsed. Each message gets three types. `NameInit` is what its codec's
// `fromObject` takes, with every field optional. `Name` is what `toObject` gives, with the options that
// packages/protocol/src/schema.ts passes. `NameJson` is what the HTTP API sends.
import protobuf from "protobufjs";

/** @typedef {"" | "Init"} Form */

/** @type {Record<string, string>} Every other scalar is a number. */
const scalars = { string: "string", bool: "boolean", bytes: "Buffer" };

/** @param {protobuf.ReflectionObject} item */
function commentOf({ comment }, indent = "") {
  if (!comment) return "";
  const lines = comment.replaceAll("*/", "*\\/").split("\n");
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${indent} * ${line}\n`).join("")}${indent} */\n`;
}

/** @type {(field: protobuf.Field, form: Form) => string} */
function typeOf(field, form) {
  const { resolvedType } = field;
  const single = resolvedType ? `api.${resolvedType.name}${form}` : (scalars[field.type] ?? "number");
  if (field.map) return `Record<string, ${single}>`;
  if (field.repeated) return `${single}[]`;
  return resolvedType instanceof protobuf.Type ? `${single} | null` : single;
}

/** @type {Record<string, string>} What protobuf's JSON mapping writes in a form of its own. */
const jsonForms = {
  bytes: "string",
  int64: "string",
  uint64: "string",
  Duration: "string",
  Timestamp: "string",
  Struct: "JsonObject",
  Value: "Json",
};

/** @param {protobuf.Type} message */
function printJsonMessage(message) {
  const fields = message.fieldsArray.map((field) => {
    const { resolvedType, repeated, map } = field;
    const isMessage = resolvedType instanceof protobuf.Type;
    const plain = resolvedType ? `api.${resolvedType.name}${isMessage ? "Json" : ""}` : scalars[field.type];
    const single = jsonForms[resolvedType?.name ?? field.type] ?? plain ?? "number";
    if (map || repeated) return `  ${field.name}: ${map ? `Record<string, ${single}>` : `${single}[]`};\n`;
    return `  ${field.name}${isMessage || field.partOf ? "?" : ""}: ${single};\n`;
  });
  return `export interface ${message.name}Json {\n${fields.join("")}}\n`;
}

/** @type {(message: protobuf.Type, form: Form) => string} */
function printMessage(message, form) {
  const fields = message.fieldsArray.map((field) => {
    const mark = form === "Init" || field.partOf ? "?" : "";
    return `${commentOf(field, "  ")}  ${field.name}${mark}: ${typeOf(field, form)};\n`;
  });
  // A oneof whose name begins with "_" only stands for an `optional` field.
  const oneofs = message.oneofsArray
    .filter(({ name }) => !name.startsWith("_"))
    .map(({ name, oneof }) => `  ${name}?: ${oneof.map((field) => `"${field}"`).join(" | ")};\n`);
  return `${commentOf(message)}export interface ${message.name}${form} {\n${[...fields, ...oneofs].join("")}}\n`;
}

/** @param {protobuf.Enum} item */
function printEnum(item) {
  const values = Object.keys(item.values).map((value) => `\n  | "${value}"`);
  const { name } = item;
  return `${commentOf(item)}export type ${name} =${values.join("")};\n\nexport type ${name}Init = ${name} | number;\n`;
}

/** @param {(protobuf.Type | protobuf.Enum)[]} items */
export function printTypes(items) {
  const printed = items.flatMap((item) =>
    item instanceof protobuf.Enum
      ? printEnum(item)
      : [printMessage(item, ""), printMessage(item, "Init"), printJsonMessage(item)],
  );
  const imports = 'import type { Json, JsonObject } from "@muster/base";\nimport type * as api from "./index.ts";\n';
  return [imports, ...printed].join("\n");
}

/**
 * The RPCs twice: `Apis` for the compiler, and `rpcs` and `fullNames` for making their definitions at run time.
 * @param {protobuf.Service[]} services
 */
export function printServices(services) {
  /** @type {(method: protobuf.Method) => string} */
  const row = ({ name, requestType, responseType, requestStream, responseStream }) =>
    `    ${name}: { kind: "${requestStream ? "stream" : "one"}-${responseStream ? "stream" : "one"}"; ` +
    `request: api.${requestType}; requestInit: api.${requestType}Init; ` +
    `response: api.${responseType}; responseInit: api.${responseType}Init; ` +
    `requestJson: api.${requestType}Json; responseJson: api.${responseType}Json };\n`;
  const apis = services.map(({ name, methodsArray }) => `  ${name}: {\n${methodsArray.map(row).join("")}  };\n`);
  const rpcs = Object.fromEntries(services.map((service) => [service.name, service.toJSON().methods]));
  const fullNames = Object.fromEntries(services.map(({ name, fullName }) => [name, fullName.slice(1)]));
  return [
    'import type * as api from "./index.ts";\n',
    `export const fullNames = ${JSON.stringify(fullNames, null, 2)};\n`,
    `export interface Apis {\n${apis.join("")}}\n`,
    `export const rpcs = ${JSON.stringify(rpcs, null, 2)};\n`,
  ].join("\n");
}
