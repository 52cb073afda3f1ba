import type { Invocation, InvocationInit } from "@muster/protocol";
import type { WholeJob } from "./job-store.ts";
import { mayReadPrivate, type Reader } from "./reader.ts";

/** A job's call, as one reader may have it. */
export interface ReadableCall {
  /** Fit to be run again: it is whole, or absent. */
  readonly whole: Invocation | undefined;
  /** Fit to be shown: it has no argument that is marked `no_log`. */
  readonly shown: InvocationInit;
  /** What `shown` lacks. */
  readonly withheld: string[];
}

export function readableCall({ job, ...stored }: WholeJob, reader: Reader): ReadableCall {
  const isSecret = job.sensitive || job.secretArguments;
  const whole = !isSecret || job.owner === reader.uid ? stored.invocation() : undefined;
  const kept = stored.kept();
  if (kept && mayReadPrivate(job, reader)) {
    const { invocation, withheld } = kept;
    return {
      whole: whole ?? (withheld.length === 0 ? invocation : undefined),
      shown: invocation,
      withheld: [...withheld],
    };
  }
  if (kept) {
    const { user, check, diff, timeout, splay } = kept.invocation;
    return { whole, shown: { function: job.function, user, check, diff, timeout, splay }, withheld: ["*"] };
  }
  // A module's job has nothing kept if the first release stored it. Nobody knows which of its arguments are secret.
  return whole && (job.sensitive || !job.secretArguments)
    ? { whole, shown: { ...whole, module: null, catalogue: [], releases: [] }, withheld: [] }
    : { whole, shown: { function: job.function }, withheld: ["*"] };
}
