import { isJsonObject, type Json, type JsonObject } from "@muster/base";
import { useRpc } from "../api/queries.ts";

/** The facts of a few members, to suggest. Any other key may be typed. */
export function useFactKeys(): string[] {
  const { data } = useRpc("ListMembers", { pageSize: 3 });
  const keys = data?.members.flatMap(({ facts = {} }) => flatFacts(facts).map(([key]) => key));
  return [...new Set(keys)].sort().slice(0, 500);
}

/** Each fact under the key that a target or a column names it by, such as `disks:/:used`. */
export function flatFacts(facts: JsonObject, prefix = ""): [key: string, value: Json][] {
  return Object.entries(facts).flatMap(([key, value]): [string, Json][] =>
    isJsonObject(value) ? flatFacts(value, `${prefix}${key}:`) : [[prefix + key, value]],
  );
}
