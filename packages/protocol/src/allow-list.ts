import { quote } from "@muster/base";
import { invalid } from "./error.ts";
import type { Invocation, Scope } from "./generated/index.ts";

/** The globs of a token's scope, or of an agent's allow-list. */
export interface AllowList {
  readonly functions: readonly string[];
  readonly env: readonly string[];
  readonly users: readonly string[];
}

/**
 * Names the first thing that a call asks for and is not allowed. Its environment and user count too,
 * since a variable such as LD_PRELOAD would turn any function into any other.
 */
export function firstNotAllowed(
  { functions, env, users }: AllowList,
  call: Pick<Invocation, "function" | "env" | "user">,
): string | undefined {
  if (!fitsGlobs(functions, call.function)) return call.function;
  const variable = Object.keys(call.env).find((name) => !fitsGlobs(env, name));
  if (variable !== undefined) return `the variable ${quote(variable)}`;
  return call.user === "" || fitsGlobs(users, call.user) ? undefined : `the user ${call.user}`;
}

/**
 * The one test of whether a job's function, variables and user lie within a token's scope, for publishing,
 * reading, cancelling and retrying alike. A scope that names no functions limits none of the three.
 */
export function firstOutsideScope(
  scope: AllowList | undefined,
  call: Pick<Invocation, "function" | "env" | "user">,
): string | undefined {
  return scope?.functions.length ? firstNotAllowed(scope, call) : undefined;
}

/** Whether it is the scope of a runbook token. One that an earlier release stored or sent has no such list. */
export function isRunbookScope(scope: Partial<Scope> | null | undefined): boolean {
  return Boolean(scope?.runbooks?.length);
}

/** For CreateApiToken. A service of the first release would drop the list, and make an unrestricted token. */
export function refuseRunbookScope(scope: Scope | null): void {
  if (isRunbookScope(scope)) throw invalid("make a token for runbooks with CreateRunbookToken");
}

export function allowsRunbook(scope: Scope | undefined, name: string): boolean {
  return scope === undefined || (isRunbookScope(scope) && fitsGlobs(scope.runbooks, name));
}

export function fitsGlobs(globs: readonly string[], name: string): boolean {
  return globs.some((glob) => {
    const source = glob.replace(/\*+|\W/g, (sign) => (sign[0] === "*" ? "[^=]*" : sign === "?" ? "[^=]" : `\\${sign}`));
    return new RegExp(`^${source}$`).test(name);
  });
}
