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

/** `no_credential`: the caller showed no token, and no certificate that is valid by the service's clock. */
export const errorReasons = ["no_credential"] as const;
export type ErrorReason = (typeof errorReasons)[number];

/** A failure that muster expects: a gRPC status, and a sentence that names the cause. */
export class MusterError extends Error {
  override readonly name = "MusterError";
  readonly code: ErrorCode;
  /** Set where a program must tell this failure from others with the same code. */
  declare readonly reason?: ErrorReason;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown; reason?: ErrorReason | undefined }) {
    super(message, options);
    this.code = code;
    if (options?.reason) this.reason = options.reason;
  }
}

/** The caller asked for something that makes no sense. */
export function invalid(message: string): MusterError {
  return new MusterError("INVALID_ARGUMENT", message);
}

/** For a valid certificate of which Redis knows nothing. Its agent must keep trying, so this is no refusal. */
export function unknownMachine(): MusterError {
  const advice = "if Redis was restored from a backup that is older than the machine, it must join again";
  return new MusterError("UNAVAILABLE", `the mesh has no record of this machine: ${advice}`);
}

/** Whether `error` has one of these codes: a gRPC status, or a system error such as ENOENT. */
export function hasCode(error: unknown, ...codes: (ErrorCode | `E${string}`)[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}
