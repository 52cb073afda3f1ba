// A context may be hostile, so every value that it sends goes through one of these checks before it is used.
import { isJsonObject, type JsonObject } from "@muster/base";
import { ProtocolError } from "./errors.ts";

function invalidAnswer(): never {
  throw new ProtocolError("an answer that makes no sense");
}

export function parseJson(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    return invalidAnswer();
  }
}

export const asObject = (value: unknown): JsonObject => (isJsonObject(value) ? value : invalidAnswer());

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : invalidAnswer());

export const asNumber = (value: unknown): number => (Number.isFinite(value) ? Number(value) : invalidAnswer());

export function asCount(value: unknown, max = Number.MAX_SAFE_INTEGER): number {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= max ? value : invalidAnswer();
}

export const asId = (value: unknown): number => asCount(value, 2 ** 32 - 1);

export function asText(value: unknown, maxLength = 4096, pattern = /^[^\0]*$/): string {
  return typeof value === "string" && value.length <= maxLength && pattern.test(value) ? value : invalidAnswer();
}

export function asOneOf<Word extends string>(value: unknown, words: readonly Word[]): Word {
  return words.find((word) => word === value) ?? invalidAnswer();
}

/** Makes text from a context safe to put in a message: one line, with no terminal escapes. */
export function asMessage(value: unknown): string {
  return typeof value === "string" ? value.replace(/\p{Cc}+/gu, " ").trim() : invalidAnswer();
}
