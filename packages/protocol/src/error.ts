/** The gRPC status codes by name, in the order of their numbers. */
export const errorCodes = [
  "OK",
  "CANCELLED",
  "UNKNOWN",
  "INVALID_ARGUMENT",
  "DEADLINE_EXCEEDED",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION",
  "ABORTED",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
  "UNAUTHENTICATED",
] as const;

export type ErrorCode = Exclude<(typeof errorCodes)[number], "OK">;

/** The failures that a program must be able to tell from others with the same code. */
export const errorReasons = [
  /** The member's agent is of a release that has no tunnels. */
  "agent_too_old",
  /** The content has been offered and is not stored, and its sender is still there. A publisher waits on this. */
  "content_on_its_way",
  /** The member is away or did not answer, so its tunnel was not opened. */
  "member_away",
  /** A service of an earlier release would ignore an option, so the call was refused and had no effect. */
  "mesh_too_old",
  /** The step of a play was not sent, and only a job can do its work. */
  "needs_job",
  /** The caller showed no token, and no certificate that is valid by the service's clock. */
  "no_credential",
  /** The target matches no member, so the job was not stored. */
  "no_members",
  /** The job's parent is not a play that the caller began, so the job was not stored. */
  "no_such_parent",
  /** There was no connection, so the call cannot have had any effect. */
  "not_sent",
  /** The mesh is packing its own release. The call had no effect, and is to be repeated. */
  "release_not_ready",
  /** The request id belongs to a job with other content. `details.jobId` is that job. */
  "request_id_reused",
  /** A strict call named a label or a fact that no member has, and had no effect. */
  "unknown_key",
] as const;
export type ErrorReason = (typeof errorReasons)[number];

/** What a program may need from an error's sentence, as data. */
export interface ErrorDetails {
  /** The job that the error is about. */
  readonly jobId?: string;
  /** Set if the job may have been stored. Publishing again with this request id runs nothing twice. */
  readonly requestId?: string;
}

export interface MusterErrorOptions {
  readonly cause?: unknown;
  readonly reason?: ErrorReason | undefined;
  readonly details?: ErrorDetails | undefined;
}

/** A failure that muster expects: a gRPC status, a sentence for people, and a reason and details for programs. */
export class MusterError extends Error {
  override readonly name = "MusterError";
  readonly code: ErrorCode;
  declare readonly reason?: ErrorReason;
  readonly details: ErrorDetails;

  constructor(code: ErrorCode, message: string, options: MusterErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.details = options.details ?? {};
    if (options.reason) this.reason = options.reason;
  }
}

/** The caller asked for something that makes no sense. */
export function invalid(message: string): MusterError {
  return new MusterError("INVALID_ARGUMENT", message);
}

/** For a valid certificate that Redis has no record of. The code is UNAVAILABLE, so that the agent keeps trying. */
export function unknownMachine(): MusterError {
  const advice = "if Redis was restored from a backup that is older than the machine, it must join again";
  return new MusterError("UNAVAILABLE", `the mesh has no record of this machine: ${advice}`);
}

/** Whether `error` has one of these codes: a gRPC status, or a system error such as ENOENT. */
export function hasCode(error: unknown, ...codes: (ErrorCode | `E${string}`)[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}

export function hasReason(error: unknown, reason: ErrorReason): error is MusterError {
  return error instanceof MusterError && error.reason === reason;
}
