// The messages that an agent sends to its own supervisor. The supervisor's program is read from disk when the
// supervisor starts, so after an upgrade in place the two can be of different releases. A supervisor exits on a message
// that it does not understand, and that message's run then fails without having started.
import type { SpawnOptions } from "../command/spawn-options.ts";
import type { Hop } from "../contexts/hop.ts";
import type { ProcessRecord } from "./process-record.ts";

/** A command for the supervisor to run. It is never written to disk, as it may hold secrets. */
export interface SupervisedCommand extends SpawnOptions {
  readonly dir: string;
  readonly record: ProcessRecord;
  readonly argv: readonly string[];
  readonly cwd: string;
  /** In a context: start in `/` if `cwd` cannot be entered. */
  readonly orRoot?: boolean | undefined;
  readonly env: Readonly<Record<string, string>>;
  /** To run the command as another user: the hop to that user, and a scratch folder there that the command may need. */
  readonly become?: { readonly hop: Hop; readonly scratch?: string | undefined } | undefined;
  /** How long the run had lasted before this command. `timeoutMs` also counts from the run's start. */
  readonly elapsedMs: number;
  readonly timeoutMs?: number | undefined;
}

export type Command = Omit<SupervisedCommand, "dir" | "record">;

/** Raise the version with any change that an older supervisor would ignore or misread. */
const version = 3;

export type SupervisorRequest =
  | { readonly assignment: SupervisedCommand }
  /** Open contexts afresh from now on. */
  | { readonly renew: true };

/** A supervisor of version 1 expects `dir` at the top of a message. It finds none in this form, and so exits. */
export function toMessage(request: SupervisorRequest): object {
  return { version, ...request };
}

/** Returns undefined for a message of an unknown version. */
export function fromMessage(message: { readonly version?: number }): SupervisorRequest | undefined {
  // A message of version 1 is a bare SupervisedCommand. The fields of every version still mean what they did.
  if (message.version === undefined) return { assignment: message as SupervisedCommand };
  return message.version <= version ? (message as SupervisorRequest) : undefined;
}
