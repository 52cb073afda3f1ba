import { firstNotAllowed } from "@muster/protocol";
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

/** Lets through only what the agent's owner listed. */
export function allowList({ allow, allowEnv = [], allowUser = [] }: AllowListOptions): Executor {
  if (allow === undefined) return (_request, next) => next();
  return async ({ invocation }, next) => {
    const refused = firstNotAllowed({ functions: allow, env: allowEnv, users: allowUser }, invocation);
    if (refused) throw new RunFailure("not_allowed", `${refused} is not on this agent's allow-list`);
    return next();
  };
}
