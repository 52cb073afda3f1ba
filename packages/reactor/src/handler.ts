import type { Job, MemberLine, Mesh } from "@muster/client";
import type { Difference } from "./diff.ts";
import type { Filters } from "./filters.ts";

export interface Bodies {
  readonly agent: MemberLine;
  readonly job: Omit<Job, "revision">;
}

export type Resource = keyof Bodies;
export type Body = Bodies[Resource];

export type Cause = "create" | "update" | "delete" | "resume";

type LogMethod = ((message: string) => void) & ((fields: object, message: string) => void);

/** As much of pino's as a reactor needs. */
export interface Logger extends Readonly<Record<"debug" | "info" | "warn" | "error", LogMethod>> {
  child(fields: object): Logger;
}

export interface Patience {
  /** The limit on one attempt. Default: an hour. */
  readonly timeoutMs?: number;
  /** How often to try again after a failure. Default: 5. */
  readonly retries?: number;
  /** The wait after the first failure. It doubles with each, up to 5 minutes. Default: 1 s. */
  readonly backoffMs?: number;
}

export interface HandlerOptions<Of> extends Filters<Of>, Patience {
  /** Its progress is stored under this. Default: the function's name. */
  readonly id?: string;
}

interface Common<Of> {
  /** The object at one revision. It is the handler's own copy. */
  readonly body: Of;
  readonly logger: Logger;
  /** Aborts at the handler's timeout, and when the reactor stops. */
  readonly signal: AbortSignal;
  readonly mesh: Mesh;
}

export interface EventContext<Of> extends Common<Of> {
  /** As in the log of changes, such as `"online"` or `"finished"`. */
  readonly kind: string;
}

/** With a `field`, `old`, `new` and `diff` are about that alone. */
export interface HandlerContext<Of, Value = Of> extends Common<Of> {
  readonly cause: Cause;
  readonly old: Value | undefined;
  readonly new: Value | undefined;
  readonly diff: readonly Difference[];
  /** From 1. */
  readonly attempt: number;
  /** Whether the object has left the mesh by now. Its id may then be another's. */
  readonly gone: boolean;
  /** Registers a sub-handler. They run in order once this function has returned, each with its own progress. */
  sub(...given: Registration<HandlerOptions<Of>, HandlerContext<Of, Value>>): void;
}

/** The options may be left out if the function has a name. */
export type Registration<Options, Context> =
  [run: (context: Context) => unknown] | [options: Options, run: (context: Context) => unknown];

export interface Handler {
  readonly id: string;
  readonly resource: Resource;
  readonly cause: Cause | "field" | "event";
  readonly options: HandlerOptions<Body>;
  readonly run: (context: never) => unknown;
}
