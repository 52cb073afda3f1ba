// What an agent sends to its own supervisor. The supervisor's file is read when it starts, so after an upgrade in place
// the two can be of different releases. A supervisor exits on a message that it does not understand, and the run that
// the message was about then fails without having started.
import type { Assignment } from "./supervise.ts";

/** Raise it with any change that an older supervisor would ignore or misread. */
const version = 2;

export type Request =
  | { readonly assignment: Assignment }
  /** Open contexts afresh from now on. */
  | { readonly renew: true };

/** Version 1 looks for a run's folder at the top of a message, and finding none there, exits. */
export function toMessage(request: Request): object {
  return { version, ...request };
}

/** Nothing if it is of an unknown version. */
export function fromMessage(message: { readonly version?: number }): Request | undefined {
  // Version 1 is a bare assignment, whose fields all mean today what they did then.
  if (message.version === undefined) return { assignment: message as Assignment };
  return message.version === version ? (message as Request) : undefined;
}
