import { isJsonObject, type JsonObject } from "@muster/base";
import { useRpc } from "../api/queries.ts";

/** The facts of a few members, to suggest. Any other key may be typed. */
export function useFactKeys(): string[] {
  const { data } = useRpc("ListMembers", { pageSize: 3 });
  return [...new Set(data?.members.flatMap(({ facts = {} }) => keysIn(facts, "")))].sort().slice(0, 500);
}

function keysIn(facts: JsonObject, prefix: string): string[] {
  return Object.entries(facts).flatMap(([key, value]) =>
    isJsonObject(value) ? keysIn(value, `${prefix}${key}:`) : prefix + key,
  );
}
