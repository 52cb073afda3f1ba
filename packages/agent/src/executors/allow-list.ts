import { MusterError, quote } from "@muster/protocol";
import type { Executor } from "./executor.ts";

/**
 * Lets through only the functions that the agent's owner listed. It then limits a job's environment
 * too, since a variable such as LD_PRELOAD would turn any function into any other.
 */
export function allowList(functions: readonly string[] | undefined, variables: readonly string[] = []): Executor {
  if (functions === undefined) return (_request, next) => next();
  const [allowsFunction, allowsVariable] = [matcherOf(functions), matcherOf(variables)];
  return async ({ invocation }, next) => {
    if (!allowsFunction(invocation.function)) {
      throw new MusterError("PERMISSION_DENIED", `${invocation.function} is not on this agent's allow-list`);
    }
    const variable = Object.keys(invocation.env).find((name) => !allowsVariable(name));
    if (variable !== undefined) {
      throw new MusterError("PERMISSION_DENIED", `the variable ${quote(variable)} is not on this agent's allow-list`);
    }
    return next();
  };
}

function matcherOf(globs: readonly string[]): (name: string) => boolean {
  const patterns = globs.map((glob) => {
    const source = glob.replace(/\*+|\W/g, (sign) =>
      sign[0] === "*" ? "[\\w.-]*" : sign === "?" ? "[\\w.-]" : `\\${sign}`,
    );
    return new RegExp(`^${source}$`);
  });
  return (name) => patterns.some((pattern) => pattern.test(name));
}
