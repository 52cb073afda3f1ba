import type { Invocation } from "@muster/protocol";

/** A run on its way to its function. */
export interface Request {
  readonly invocation: Invocation;
  /** Aborts when the run is no longer wanted. */
  readonly signal: AbortSignal;
}

/** One step that the agent's owner puts before every function. It may refuse, wait, or wrap what comes `next`. */
export type Executor = <Result>(request: Request, next: () => Promise<Result>) => Promise<Result>;

export function chain(...executors: Executor[]): Executor {
  return <Result>(request: Request, last: () => Promise<Result>) =>
    executors.reduceRight<typeof last>((next, executor) => () => executor(request, next), last)();
}
