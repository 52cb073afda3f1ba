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

/** The part of pino's logger that a reactor needs. */
export interface Logger extends Readonly<Record<"debug" | "info" | "warn" | "error", LogMethod>> {
  child(fields: object): Logger;
}

export interface RetryOptions {
  /** The limit on one attempt. Default: an hour. */
  readonly timeoutMs?: number;
  /** How often to try again after a failure. Default: 5. */
  readonly retries?: number;
  /** The wait after the first failure. It doubles with each, up to 5 minutes. Default: 1 s. */
  readonly backoffMs?: number;
}

export interface HandlerOptions<Of> extends Filters<Of>, RetryOptions {
  /** The handler's progress is stored under this id. Default: the function's name. */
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

/** If the handler has a `field`, then `old`, `new` and `diff` cover only that field. */
export interface HandlerContext<Of, Value = Of> extends Common<Of> {
  readonly cause: Cause;
  readonly old: Value | undefined;
  readonly new: Value | undefined;
  readonly diff: readonly Difference[];
  /** From 1. */
  readonly attempt: number;
  /** Whether the object has left the mesh by now. Another object may then have its id. */
  readonly gone: boolean;
  /** Registers a sub-handler. Sub-handlers run in order once this handler has returned, each with its own progress. */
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
