// Nothing that the far side sends is used before one of these has passed it.
import { isJsonObject, type JsonObject } from "@muster/base";
import { ProtocolError } from "./errors.ts";

function refuse(): never {
  throw new ProtocolError("an answer that makes no sense");
}

export function parseJson(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return refuse();
  }
}

export const asObject = (value: unknown): JsonObject => (isJsonObject(value) ? value : refuse());

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : refuse());

export const asNumber = (value: unknown): number => (Number.isFinite(value) ? Number(value) : refuse());

export function asCount(value: unknown, max = Number.MAX_SAFE_INTEGER): number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= max ? value : refuse();
}

export const asId = (value: unknown): number => asCount(value, 2 ** 32 - 1);

export function asText(value: unknown, maxLength = 4096, pattern = /^[^\0]*$/): string {
  return typeof value === "string" && value.length <= maxLength && pattern.test(value) ? value : refuse();
}

export function asOneOf<Word extends string>(value: unknown, words: readonly Word[]): Word {
  return words.find((word) => word === value) ?? refuse();
}

/** Words from the far side, fit to stand in a message: one line, with no terminal escapes. */
export function asRemark(value: unknown): string {
  return typeof value === "string" ? value.replace(/\p{Cc}+/gu, " ").trim() : refuse();
}
