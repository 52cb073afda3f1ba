import type { Invocation, ResultStatus, StatusWord } from "@muster/protocol";
import type { Secrecy } from "./vault.ts";

// The JSON that the Lua scripts keep. Times are Unix milliseconds by Redis's clock, except a run's
// start, which is by its member's.

/** The version of all the job-result service's keys. */
export const storeFormat = 1;

/** What a job is published with. */
export interface NewJob {
  readonly id: string;
  /** Stands for the job's content, to tell a retry from a reused request id. */
  readonly digest: string;
  /** The same for the rest of the request, which agents never see. A job of an earlier release has none. */
  readonly metadataDigest?: string | undefined;
  /** The uid and the name of the token that published it. */
  readonly owner: string;
  readonly publisher: string;
  /** Cut short. The whole target is kept beside the job. */
  readonly target: string;
  readonly function: string;
  readonly preview: string;
  readonly title?: string | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly annotations?: Readonly<Record<string, string>> | undefined;
  readonly sensitive: boolean;
  /** Its arguments are kept as a sensitive job's are, whether or not its output is. */
  readonly secretArguments?: true | undefined;
  readonly traceparent?: string | undefined;
  readonly grantId?: string | undefined;
  readonly retryOf?: string | undefined;
  readonly waitOnlineMs?: number | undefined;
  /** For a rollout: the window, in members, and the share that it was given as, if any. */
  readonly batch?: number | undefined;
  readonly batchPercent?: number | undefined;
  readonly maxFailures?: number | undefined;
}

export interface StoredJob extends NewJob {
  readonly number: number;
  readonly createdAt: number;
  readonly finishedAt?: number;
  readonly total: number;
  readonly counts: Readonly<Record<StatusWord, number>>;
  readonly stopped?: "cancelled" | "failures";
  /** Whether a sensitive job has lost its arguments and output. */
  readonly erased?: boolean;
  readonly changed?: number;
  readonly revision?: number;
}

/** What a token's scope must allow, beside the job's function. It outlasts the job's arguments. */
export interface Asks {
  /** The names of the variables, with empty values. */
  readonly env: Record<string, string>;
  readonly user: string;
  readonly hasFiles: boolean;
}

export function asksOf({ env = {}, user = "", files = [] }: Partial<Invocation>): Asks {
  return { env: Object.fromEntries(Object.keys(env).map((name) => [name, ""])), user, hasFiles: files.length > 0 };
}

/** Why the mesh, and not the agent, gave a run its result. */
export type Reason =
  | "away"
  | "backlog"
  | "cancelled"
  | "failures"
  | "forgotten"
  | "no_gateway"
  | "rebooted"
  | "removed"
  | "silent"
  | "undelivered";

/** The part of a result that is never secret. The value and the error are its payload. */
export interface StoredOutcome {
  readonly status: ResultStatus;
  readonly exitCode?: number | undefined;
  readonly durationMs?: number | undefined;
  readonly truncated?: boolean | undefined;
  readonly changed?: true | undefined;
}

export type StoredEvent = { readonly agent: string; readonly uid?: string } & (
  | { readonly type: "started"; readonly startedAt: number }
  | { readonly type: "stdout" | "stderr"; readonly offset: number }
  | ({ readonly type: "result"; readonly startedAt?: number; readonly reason?: Reason } & StoredOutcome)
);

export function secrecyOfArguments({ id, sensitive, secretArguments }: NewJob): Secrecy {
  return { id, sensitive: sensitive || secretArguments === true };
}
