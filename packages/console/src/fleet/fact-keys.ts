import { isJsonObject, type Json, type JsonObject } from "@muster/base";
import { useState } from "react";
import { useRpc } from "../api/queries.ts";

/** For a field that takes a fact: the facts of a few members, fetched once the field is used. Any other key may be typed. */
export function useFactSuggestions(): { data: string[]; onFocus(): void } {
  const [enabled, setEnabled] = useState(false);
  const { data } = useRpc("ListMembers", { pageSize: 3 }, { enabled });
  const keys = data?.members.flatMap(({ facts = {} }) => flatFacts(facts).map(([key]) => key));
  return { data: [...new Set(keys)].sort().slice(0, 500), onFocus: () => setEnabled(true) };
}

/** Each fact under the key that a target or a column names it by, such as `disks:/:used`. */
export function flatFacts(facts: JsonObject, prefix = ""): [key: string, value: Json][] {
  return Object.entries(facts).flatMap(([key, value]): [string, Json][] =>
    isJsonObject(value) ? flatFacts(value, `${prefix}${key}:`) : [[prefix + key, value]],
  );
}
