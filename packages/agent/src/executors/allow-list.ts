import { firstNotAllowed, type Invocation } from "@muster/protocol";
import { RunFailure } from "../run-failure.ts";
import type { Executor } from "./executor.ts";

/** Lists of globs, which the agent's owner sets. */
export interface AllowListOptions {
  /** If set, only these functions run, on the agent or on its contexts. */
  readonly allow?: readonly string[] | undefined;
  /** With `allow`: the variables that a job may set, and the users that it may ask to run as. */
  readonly allowEnv?: readonly string[] | undefined;
  readonly allowUser?: readonly string[] | undefined;
}

/** Says why the agent's owner does not allow a run or a tunnel, if that is so. */
export function refusalOf(
  { allow, allowEnv = [], allowUser = [] }: AllowListOptions,
  call: Pick<Invocation, "function" | "env" | "user">,
): string | undefined {
  const refused = allow && firstNotAllowed({ functions: allow, env: allowEnv, users: allowUser }, call);
  return refused === undefined ? undefined : `${refused} is not on this agent's allow-list`;
}

/** Lets through only what the agent's owner listed. */
export function allowList(options: AllowListOptions): Executor {
  if (options.allow === undefined) return (_request, next) => next();
  return async ({ invocation }, next) => {
    const refusal = refusalOf(options, invocation);
    if (refusal !== undefined) throw new RunFailure("not_allowed", refusal);
    return next();
  };
}
