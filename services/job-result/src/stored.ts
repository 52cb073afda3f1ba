import type { Invocation, Reason, ResultStatus, StatusWord } from "@muster/protocol";
import type { Secrecy } from "./payload-cipher.ts";

// The JSON that the Lua scripts keep. Times are Unix milliseconds by Redis's clock, except a run's
// start, which is by its member's.

/** The version of all the job-result service's keys. */
export const storeFormat = 1;

/** What a job is published with. */
export interface NewJob {
  readonly id: string;
  /** A hash of the job's content, which tells a retry from a reused request id. */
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

/**
 * The parts of a job, beside its function, that a token's scope must allow. They are kept after its arguments are
 * erased.
 */
export interface ScopeFields {
  /** The names of the variables, with empty values. */
  readonly env: Record<string, string>;
  readonly user: string;
  readonly hasFiles: boolean;
}

export function scopeFieldsOf({ env = {}, user = "", files = [] }: Partial<Invocation>): ScopeFields {
  return { env: Object.fromEntries(Object.keys(env).map((name) => [name, ""])), user, hasFiles: files.length > 0 };
}

/**
 * Why the mesh, and not the agent, gave a run its result. events.ts has the public reason and the sentence for each.
 */
export type MeshReason =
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
  /** Not called `reason`, which a replica of the first release would take for a MeshReason. */
  readonly agentReason?: Reason | undefined;
  readonly exitCode?: number | undefined;
  readonly durationMs?: number | undefined;
  readonly truncated?: boolean | undefined;
  readonly changed?: true | undefined;
}

export type StoredEvent = { readonly agent: string; readonly uid?: string } & (
  | { readonly type: "started"; readonly startedAt: number }
  | { readonly type: "stdout" | "stderr"; readonly offset: number; readonly truncated?: true }
  | ({ readonly type: "result"; readonly startedAt?: number; readonly reason?: MeshReason } & StoredOutcome)
);

export function secrecyOfArguments({ id, sensitive, secretArguments }: NewJob): Secrecy {
  return { id, sensitive: sensitive || secretArguments === true };
}
