import type { Invocation } from "@muster/protocol";

/** What an executor knows of a run that has not started yet. */
export interface ExecutorRequest {
  readonly invocation: Invocation;
  /** Aborts when the run is no longer wanted. */
  readonly signal: AbortSignal;
}

/** Middleware that runs before every function. It may refuse the run, delay it, or wrap the call of `next`. */
export type Executor = <Result>(request: ExecutorRequest, next: () => Promise<Result>) => Promise<Result>;

export function chain(...executors: Executor[]): Executor {
  return <Result>(request: ExecutorRequest, last: () => Promise<Result>) =>
    executors.reduceRight<typeof last>((next, executor) => () => executor(request, next), last)();
}
