import { isDeepStrictEqual } from "node:util";
import { isJsonObject } from "@muster/base";

export interface Difference {
  readonly op: "add" | "change" | "remove";
  readonly path: readonly string[];
  readonly old: unknown;
  readonly new: unknown;
}

/** Objects are compared key by key, and everything else whole. */
export function diffOf(old: unknown, now: unknown, path: readonly string[] = []): Difference[] {
  if (isDeepStrictEqual(old, now)) return [];
  if (!isJsonObject(old) || !isJsonObject(now)) {
    return [{ op: old === undefined ? "add" : now === undefined ? "remove" : "change", path, old, new: now }];
  }
  const keys = [...new Set([...Object.keys(old), ...Object.keys(now)])].sort();
  return keys.flatMap((key) => diffOf(valueAt(old, [key]), valueAt(now, [key]), [...path, key]));
}

export function valueAt(body: unknown, path: readonly string[]): unknown {
  const step = (value: unknown, key: string): unknown =>
    typeof value === "object" && value !== null && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  return path.reduce(step, body);
}
