import { checkOptions } from "@muster/protocol";

/** A handler throws this to be tried again after a delay. That uses up none of the handler's retries. */
export class TemporaryError extends Error {
  override readonly name = "TemporaryError";
  readonly delayMs: number;

  constructor(message: string, options: { readonly delayMs?: number; readonly cause?: unknown } = {}) {
    checkOptions("TemporaryError", options, { delayMs: true, cause: true });
    super(message, options);
    const { delayMs = 60_000 } = options;
    if (!Number.isFinite(delayMs) || delayMs < 0) throw new RangeError("delayMs must be a number of milliseconds");
    this.delayMs = delayMs;
  }
}

/** A handler throws this to give up on the change. */
export class PermanentError extends Error {
  override readonly name = "PermanentError";

  constructor(message?: string, options?: { readonly cause?: unknown }) {
    checkOptions("PermanentError", options, { cause: true });
    super(message, options);
  }
}
