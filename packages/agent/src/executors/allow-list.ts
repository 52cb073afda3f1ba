import { MusterError, quote } from "@muster/protocol";
import type { Executor } from "./executor.ts";

/** Globs, set by the agent's owner. */
export interface Allowed {
  /** If this is given, no other function runs, on the agent or through it. */
  readonly allow?: readonly string[] | undefined;
  /** With `allow`: the variables that a job may set, and the users that it may ask to run as. */
  readonly allowEnv?: readonly string[] | undefined;
  readonly allowUser?: readonly string[] | undefined;
}

/**
 * Lets through only the functions that the agent's owner listed. It then limits a job's environment
 * and user too, since a variable such as LD_PRELOAD would turn any function into any other.
 */
export function allowList({ allow, allowEnv = [], allowUser = [] }: Allowed): Executor {
  if (allow === undefined) return (_request, next) => next();
  const [allowsFunction, allowsVariable, allowsUser] = [matcherOf(allow), matcherOf(allowEnv), matcherOf(allowUser)];
  return async ({ invocation }, next) => {
    if (!allowsFunction(invocation.function)) {
      throw new MusterError("PERMISSION_DENIED", `${invocation.function} is not on this agent's allow-list`);
    }
    const variable = Object.keys(invocation.env).find((name) => !allowsVariable(name));
    if (variable !== undefined) {
      throw new MusterError("PERMISSION_DENIED", `the variable ${quote(variable)} is not on this agent's allow-list`);
    }
    if (invocation.user !== "" && !allowsUser(invocation.user)) {
      throw new MusterError("PERMISSION_DENIED", `the user ${invocation.user} is not on this agent's allow-list`);
    }
    return next();
  };
}

function matcherOf(globs: readonly string[]): (name: string) => boolean {
  const patterns = globs.map((glob) => {
    const source = glob.replace(/\*+|\W/g, (sign) => (sign[0] === "*" ? "[^=]*" : sign === "?" ? "[^=]" : `\\${sign}`));
    return new RegExp(`^${source}$`);
  });
  return (name) => patterns.some((pattern) => pattern.test(name));
}
