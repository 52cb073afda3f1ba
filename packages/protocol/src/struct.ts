import type { Json, JsonObject } from "@muster/base";
import type { Struct, StructInit, Value, ValueInit } from "./generated/index.ts";

// protobufjs does not convert Struct and Value by itself. It would also write a lone surrogate as
// bytes that are not UTF-8, for which other runtimes refuse the whole message.

export function toValue(json: Json): ValueInit {
  if (json === null) return { nullValue: "NULL_VALUE" };
  if (typeof json === "string") return { stringValue: json.toWellFormed() };
  if (typeof json === "number") return Number.isFinite(json) ? { numberValue: json } : { nullValue: "NULL_VALUE" };
  if (typeof json === "boolean") return { boolValue: json };
  return Array.isArray(json) ? { listValue: { values: json.map(toValue) } } : { structValue: toStruct(json) };
}

export function toStruct(json: JsonObject): StructInit {
  const entries = Object.entries(json).filter(([, value]) => value !== undefined);
  return { fields: Object.fromEntries(entries.map(([key, value]) => [key.toWellFormed(), toValue(value)])) };
}

export function fromValue(value: Value): Json {
  if (value.structValue) return fromStruct(value.structValue);
  if (value.listValue) return value.listValue.values.map(fromValue);
  return value.stringValue ?? value.numberValue ?? value.boolValue ?? null;
}

export function fromStruct(struct: Struct | null): JsonObject {
  return Object.fromEntries(Object.entries(struct?.fields ?? {}).map(([key, value]) => [key, fromValue(value)]));
}
