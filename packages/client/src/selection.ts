import type { UnknownKey as UnknownKeyMessage } from "@muster/protocol";
import { compact } from "./fields.ts";

/** A label or a fact that a call names and that no member has. It is probably mistyped. */
export interface UnknownKey {
  readonly kind: "label" | "fact";
  /** Absent if the key is in a group and the token has a scope. */
  readonly key?: string;
  /** The group in which the key is written, if it is not in the target itself. */
  readonly group?: string;
  /** A key that some member has, and that is spelled much the same. */
  readonly suggestion?: string;
}

/** Part of every answer about a target. */
export interface Selected {
  /** The ids in its `L@` lists that belong to no member. */
  readonly unknownIds: readonly string[];
  /** Absent if every key is known. */
  readonly unknownKeys?: readonly UnknownKey[];
}

export interface StrictOption {
  /** Fail with the reason `unknown_key`, and do nothing, where the answer would otherwise have `unknownKeys`. */
  readonly strict?: boolean | undefined;
}

export function toSelected(answer?: { unknownIds: string[]; unknownKeys: UnknownKeyMessage[] }): Selected {
  const { unknownIds = [], unknownKeys = [] } = answer ?? {};
  return unknownKeys.length > 0 ? { unknownIds, unknownKeys: unknownKeys.map(toUnknownKey) } : { unknownIds };
}

function toUnknownKey({ kind, key, group, suggestion }: UnknownKeyMessage): UnknownKey {
  return compact({
    kind: kind === "label" ? "label" : "fact",
    key: key || undefined,
    group: group || undefined,
    suggestion: suggestion || undefined,
  });
}
