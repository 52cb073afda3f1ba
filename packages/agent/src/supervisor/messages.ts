// What an agent sends to its own supervisor. The supervisor's file is read when it starts, so after an upgrade in place
// the two can be of different releases. A supervisor exits on a message that it does not understand, and the run that
// the message was about then fails without having started.
import type { SpawnOptions } from "../command/spawn-options.ts";
import type { Hop } from "../contexts/hop.ts";
import type { ProcessRecord } from "./process-record.ts";

/** What an agent asks of its supervisor. It travels in memory only, as it may hold secrets. */
export interface SupervisedCommand extends SpawnOptions {
  readonly dir: string;
  readonly record: ProcessRecord;
  readonly argv: readonly string[];
  readonly cwd: string;
  /** In a context: start in `/` if `cwd` cannot be entered. */
  readonly orRoot?: boolean | undefined;
  readonly env: Readonly<Record<string, string>>;
  /** To run it as another user: the hop to them, and the scratch folder there that the command may need. */
  readonly become?: { readonly hop: Hop; readonly scratch?: string | undefined } | undefined;
  /** How long the run had been going before this command, and its limit from its start. */
  readonly elapsedMs: number;
  readonly timeoutMs?: number | undefined;
}

export type Command = Omit<SupervisedCommand, "dir" | "record">;

/** Raise it with any change that an older supervisor would ignore or misread. */
const version = 2;

export type Request =
  | { readonly assignment: SupervisedCommand }
  /** Open contexts afresh from now on. */
  | { readonly renew: true };

/** Version 1 looks for a run's folder at the top of a message, and finding none there, exits. */
export function toMessage(request: Request): object {
  return { version, ...request };
}

/** Nothing if it is of an unknown version. */
export function fromMessage(message: { readonly version?: number }): Request | undefined {
  // Version 1 is a bare assignment, whose fields all mean today what they did then.
  if (message.version === undefined) return { assignment: message as SupervisedCommand };
  return message.version === version ? (message as Request) : undefined;
}
