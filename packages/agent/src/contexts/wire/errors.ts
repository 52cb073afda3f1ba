import { getSystemErrorMap } from "node:util";
import { excerpt } from "@muster/base";

/** The connection to a context broke during an operation, so nobody knows how the operation ended. */
export class ContextLost extends Error {}

/** The context sent something that muster's Python program would never send. */
export class ProtocolError extends Error {
  constructor(what: string) {
    super(`the far side sent ${what}`);
  }
}

/** The context could not do what was asked. The message is the end of a sentence, such as "permission denied". */
export class RemoteError extends Error {
  /** Such as ENOENT. */
  readonly code: string | undefined;

  /** The context could not start the Python that a module is to run in. */
  readonly hasNoPython: boolean;

  constructor(reason: string, code: unknown, hasNoPython = false) {
    // Error numbers and their wording differ between systems. So the context sends the name, and the agent supplies the
    // words.
    const known = [...getSystemErrorMap().values()].find(([name]) => name === code);
    super(known?.[1] ?? excerpt(reason, 1000));
    this.code = known?.[0];
    this.hasNoPython = hasNoPython;
  }
}
