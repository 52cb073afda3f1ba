import { isDeepStrictEqual } from "node:util";
import type { ResultStatus } from "@muster/client";
import type { Account } from "./account.ts";
import { outputOf, type Trace } from "./command.ts";
import type { PlannedJob } from "./plan.ts";

/** Three independent views of one run. */
export interface Evidence {
  readonly job: PlannedJob;
  readonly member: string;
  /** What really happened. */
  readonly trace: Trace;
  /** What a watcher saw through the faults. It ends with the job, so perhaps on `lost`. */
  readonly live: Account;
  /** What the mesh holds once all is healed. */
  readonly stored: Account;
}

const streams = ["stdout", "stderr"] as const;

const is = ({ results }: Account, ...statuses: ResultStatus[]): boolean =>
  statuses.some((status) => results.at(-1)?.status === status);

/** The agent died between journalling the run and starting its command, and the next one said so. */
export const wasInterrupted = (account: Account): boolean =>
  is(account, "failed") && account.results.at(-1)?.exitCode === undefined;

const claimsItsEnd = (account: Account): boolean => is(account, "succeeded", "failed") && !wasInterrupted(account);

const hasOneResult = ({ results }: Account): boolean =>
  results.length === 1 || (results.length === 2 && results[0]?.status === "lost" && results[1]?.status !== "lost");

/** Each promise, as what must be true of every run. */
const promises = {
  "starts at most once": ({ trace }) => trace.starts <= 1,

  "has one result, or a second after lost": ({ live, stored }) => hasOneResult(live) && hasOneResult(stored),

  "really ran if it succeeded or failed": ({ stored, trace }) => !claimsItsEnd(stored) || trace.ends > 0,

  "has its true exit code": ({ job, member, stored }) => {
    const code = job.exitCodes[member] ?? 0;
    return !claimsItsEnd(stored) || (stored.results.at(-1)?.exitCode === code && is(stored, "failed") === code > 0);
  },

  "has its exact output": ({ job, member, stored }) => {
    const whole = outputOf(job, member);
    return streams.every((name) =>
      claimsItsEnd(stored) ? stored[name] === whole[name] : whole[name].startsWith(stored[name]),
    );
  },

  "did not run if it is unreachable or skipped": ({ stored, trace }) =>
    !is(stored, "unreachable", "skipped") || trace.starts === 0,

  "outlives its agent once it has started": ({ stored, trace }) => !wasInterrupted(stored) || trace.starts === 0,

  "is stopped or held back only if its job asks": ({ job: { options, cancelAfterMs }, stored }) => {
    if (is(stored, "timed_out")) return options.timeoutMs !== undefined;
    if (is(stored, "cancelled")) return cancelAfterMs !== undefined;
    return !is(stored, "skipped") || cancelAfterMs !== undefined || options.batch !== undefined;
  },

  "does not go on after its timeout": ({ job, trace }) => job.options.timeoutMs === undefined || trace.ends === 0,

  "is watched with no gap and no repeat": ({ live, stored }) =>
    is(live, "lost")
      ? live.starts <= stored.starts && streams.every((name) => stored[name].startsWith(live[name]))
      : live.starts === stored.starts && streams.every((name) => stored[name] === live[name]),

  "keeps the result that was watched": ({ live, stored }) =>
    is(live, "lost") || isDeepStrictEqual(live.results.at(-1), stored.results.at(-1)),

  "is not lost once its agent is back": ({ stored }) => !is(stored, "lost"),
} satisfies Record<string, (evidence: Evidence) => boolean>;

export type PromiseName = keyof typeof promises;

export const promiseNames = Object.keys(promises) as PromiseName[];

export function brokenPromises(evidence: Evidence): PromiseName[] {
  return promiseNames.filter((name) => !promises[name](evidence));
}

/** One line for each promise that the run broke. */
export function violationsOf(evidence: Evidence): string[] {
  const { job, member, trace, live, stored } = evidence;
  const brief = (account: Account): object => ({
    ...account,
    stdout: account.stdout.length,
    stderr: account.stderr.length,
  });
  return brokenPromises(evidence).map((name) => {
    const seen = JSON.stringify({ trace, live: brief(live), stored: brief(stored) });
    return `job ${job.number} on ${member} broke "a run ${name}": ${seen}`;
  });
}
