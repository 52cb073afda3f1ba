import { getSystemErrorMap } from "node:util";
import { excerpt } from "@muster/base";

/** The way to a context broke while it was doing something for a run, so nobody knows how that ended. */
export class ContextLost extends Error {}

/** The far side sent what the program never would. */
export class ProtocolError extends Error {
  constructor(what: string) {
    super(`the far side sent ${what}`);
  }
}

/** The far side could not do what was asked. The message ends a sentence: "permission denied". */
export class RemoteError extends Error {
  /** Such as ENOENT. */
  readonly code: string | undefined;

  constructor(reason: string, code: unknown) {
    // Numbers differ between systems and wording between libraries, so the name picks the agent's own words.
    const known = [...getSystemErrorMap().values()].find(([name]) => name === code);
    super(known?.[1] ?? excerpt(reason, 1000));
    this.code = known?.[0];
  }
}
