import { quote } from "@muster/base";
import { invalid, type Scope } from "@muster/protocol";
import { parseTarget } from "./parse-target.ts";

/** A scope travels in a header, with each call that the publisher forwards. */
const largestScopeBytes = 4096;

/** Returns undefined for a scope that restricts nothing. */
export function checkedScope(scope: Scope | null, groups: ReadonlyMap<string, string>): Scope | undefined {
  if (scope === null) return undefined;
  const { target, functions, env, users, runbooks } = scope;
  if (runbooks.length > 0 && (target !== "" || functions.length > 0))
    throw invalid("a token for runbooks can have no target and no functions: the runbooks say what runs where");
  if (Buffer.byteLength(JSON.stringify(scope)) > largestScopeBytes)
    throw invalid("the scope is over 4 KiB: use a label");
  if (functions.length === 0 && env.length + users.length > 0)
    throw invalid("variables and users are limited only along with functions");
  const wrong = [...functions, ...env, ...users, ...runbooks].find((glob) => !/^[\w.@$*?-]+$/.test(glob));
  if (wrong !== undefined) throw invalid(`${quote(wrong)} is not a name, or a glob with * and ?`);
  const parsed = parseTarget(target || "*", groups);
  if (parsed.usesFacts || parsed.groups.length > 0) {
    throw invalid(
      "a scope is written in ids and labels alone: a member can forge its facts, and a group can come to use them",
    );
  }
  return target === "" && functions.length + runbooks.length === 0 ? undefined : scope;
}
