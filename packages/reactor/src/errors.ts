/** Thrown by a handler: try again after a while. It uses up none of the handler's retries. */
export class TemporaryError extends Error {
  override readonly name = "TemporaryError";
  readonly delayMs: number;

  constructor(message: string, { delayMs = 60_000 }: { readonly delayMs?: number } = {}) {
    super(message);
    if (!Number.isFinite(delayMs) || delayMs < 0) throw new RangeError("delayMs must be a number of milliseconds");
    this.delayMs = delayMs;
  }
}

/** Thrown by a handler: give up on this change. */
export class PermanentError extends Error {
  override readonly name = "PermanentError";
}
