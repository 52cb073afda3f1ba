import { quote } from "@muster/base";
import { MusterError } from "./error.ts";
import type { UnknownKey } from "./generated/index.ts";
import { noMatch } from "./names.ts";

type Described = Pick<UnknownKey, "kind"> & Partial<UnknownKey>;

/** More would bury the rest of a message, and a gRPC status has to fit in a header. */
const maxDescribed = 3;

/** Such as: no member has the label "rol" (did you mean "role"?) */
export function describeUnknownKey({ kind, key, group, suggestion }: Described): string {
  const what = key ? `the ${kind} ${quote(key)}${group ? ", which" : ""}` : `a ${kind} that`;
  const where = group ? ` the group ${group} uses` : "";
  return `no member has ${what}${where}${suggestion ? ` (did you mean ${quote(suggestion)}?)` : ""}`;
}

/** The refusal of a strict call. */
export function unknownKeysError(keys: readonly Described[]): MusterError {
  return new MusterError("INVALID_ARGUMENT", `refused as strict: ${describeAll(keys)}`, { reason: "unknown_key" });
}

/** For a target that matches no member. A key that no member has is the likely cause. */
export function noMatchWithKeys(target: string, keys: readonly Described[]): MusterError {
  const error = noMatch(target);
  return keys.length === 0
    ? error
    : new MusterError(error.code, `${error.message}: ${describeAll(keys)}`, { reason: error.reason });
}

function describeAll(keys: readonly Described[]): string {
  const more = keys.length > maxDescribed ? ["and there are more"] : [];
  return [...keys.slice(0, maxDescribed).map(describeUnknownKey), ...more].join("; ");
}
