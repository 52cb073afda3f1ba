import { type CelInput, type CelValue, isCelList, isCelMap, isCelUint } from "@bufbuild/cel";
import type { Json } from "@muster/base";

/** CEL tells whole numbers from others. An object becomes a Map, or CEL would take one with `$typeName` for a message. */
export function toCel(value: Json): CelInput {
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(toCel);
  return new Map(Object.entries(value).map(([key, item]) => [key, toCel(item)]));
}

/** Undefined if JSON has no such value, as for bytes or a timestamp. */
export function fromCel(value: CelValue): Json | undefined {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : undefined;
  if (typeof value === "bigint") return Number(value);
  if (isCelUint(value)) return Number(value.value);
  if (isCelList(value)) {
    const items = [...value].map(fromCel);
    return items.includes(undefined) ? undefined : (items as Json[]);
  }
  if (!isCelMap(value)) return undefined;
  const entries = [...value].map(([key, item]) => [String(fromCel(key)), fromCel(item)] as const);
  return entries.some(([, item]) => item === undefined) ? undefined : (Object.fromEntries(entries) as Json);
}
