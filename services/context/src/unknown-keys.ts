import { type UnknownKey, unknownKeysError } from "@muster/protocol";
import { type Call, scopeOf } from "@muster/runtime";
import { findUnknownKeys, type KeyUse } from "@muster/targeting";
import type { Directory } from "./directory.ts";
import { visible } from "./scopes.ts";

/**
 * Those of the keys that no member has. Only the members that the caller may see count, so a token with a scope cannot
 * tell a key that is used outside its scope from one that is used nowhere. The directory must have been refreshed.
 */
export async function unknownKeysOf(keys: readonly KeyUse[], directory: Directory, call: Call): Promise<UnknownKey[]> {
  if (keys.length === 0) return [];
  const unknown = await findUnknownKeys(keys, await visible(directory.everyone(), call), call.signal);
  const mayReadGroups = !scopeOf(call.caller)?.target;
  return unknown.map(({ kind, key, group = "", suggestion = "" }) => ({
    kind: kind === "labels" ? "label" : "fact",
    group,
    ...(group === "" || mayReadGroups ? { key, suggestion } : { key: "", suggestion: "" }),
  }));
}

/** As `unknownKeysOf`, but under `strict` an unknown key is an error. */
export async function checkKeys(
  keys: readonly KeyUse[],
  strict: boolean,
  directory: Directory,
  call: Call,
): Promise<UnknownKey[]> {
  const unknownKeys = await unknownKeysOf(keys, directory, call);
  if (strict && unknownKeys.length > 0) throw unknownKeysError(unknownKeys);
  return unknownKeys;
}
