import type { Reason } from "@muster/protocol";

/** An error that ends a run, and knows the reason that the run's result is to give. */
export class RunFailure extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

export function invalidArguments(message: string): RunFailure {
  return new RunFailure("invalid_arguments", message);
}
