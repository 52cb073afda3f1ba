import type { Invocation, OutcomeWord, Reason, ResultStatus, StatusWord } from "@muster/protocol";
import type { Secrecy } from "./payload-cipher.ts";

// The JSON that the Lua scripts keep. Times are Unix milliseconds by Redis's clock, except a run's
// start, which is by its member's.

/** The version of all the job-result service's keys. store-upgrade.ts brings an older store up to it. */
export const storeFormat = 2;
export const oldestStoreFormat = 1;

/** What a job is published with. */
export interface NewJob extends StoredRollout {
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
  /** For a module: its preview, encrypted, in base64. */
  readonly secretPreview?: string | undefined;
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
  readonly parent?: string | undefined;
  readonly play?: true | undefined;
  /** Its JobPolicy, in base64. Set only if the job has an option that the first release does not know. */
  readonly policy?: string | undefined;
  /** Whether its gateways may ask for the tokens with which agents take their contexts' places. */
  readonly installs?: true | undefined;
  /** For an upgrade: how much longer than the grace an agent that is running it may be away. */
  readonly restartMs?: number | undefined;
}

/** A rollout as lua/rollout.lua takes it. Every width is in members. */
export interface StoredRollout {
  /** The window, if the first release can run this rollout. Otherwise 0. */
  readonly batch?: number | undefined;
  /** The share that `batch` was given as, if any. */
  readonly batchPercent?: number | undefined;
  readonly maxFailures?: number | undefined;
  readonly window?: number | undefined;
  readonly stages?: readonly number[] | undefined;
  /** How many of the first members are canaries, until they are through. */
  readonly canaries?: number | undefined;
  readonly batchWaitMs?: number | undefined;
}

export interface StoredJob extends NewJob {
  readonly number: number;
  readonly createdAt: number;
  readonly finishedAt?: number;
  readonly total: number;
  readonly counts: Readonly<Record<StatusWord, number>>;
  readonly stopped?: "cancelled" | "failures" | "canary";
  readonly paused?: true;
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
  | "canary"
  | "cancelled"
  | "controller_silent"
  | "failures"
  | "forgotten"
  | "host_unreachable"
  | "no_gateway"
  | "play_ended"
  | "play_interrupted"
  | "rebooted"
  | "removed"
  | "silent"
  | "task_failed"
  | "tasks_missing"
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
  | { readonly type: "task"; readonly name: string; readonly action: string; readonly outcome: OutcomeWord }
  | ({ readonly type: "result" } & StoredResult)
);

export interface StoredResult extends StoredOutcome {
  readonly startedAt?: number | undefined;
  readonly reason?: MeshReason;
}

/** What a run keeps of its result. `errorAt` is the cursor of the result's event, if that may have an error. */
export type RunSummary = Omit<StoredResult, "status" | "startedAt"> & { readonly errorAt?: string };

export interface StoredRun {
  /** The member's id. */
  readonly id: string;
  readonly status: StatusWord;
  readonly canary?: true;
  readonly startedAt?: number;
  readonly result?: RunSummary;
}

export function secrecyOfArguments({ id, sensitive, secretArguments }: NewJob): Secrecy {
  return { id, sensitive: sensitive || secretArguments === true };
}

/** For what is encrypted whether or not its job is sensitive. */
export const alwaysSecret = (id: string): Secrecy => ({ id, sensitive: true });
