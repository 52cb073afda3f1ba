import { isDeepStrictEqual } from "node:util";
import type { ResultStatus } from "@muster/client";
import type { Account } from "./account.ts";
import { outputOf, type Trace } from "./command.ts";
import type { Copy } from "./files.ts";
import type { PlannedJob } from "./plan.ts";
import type { AgentFault } from "./saboteur.ts";

/** Three independent views of one run. */
export interface Evidence {
  readonly job: PlannedJob;
  readonly member: string;
  readonly place: "agent" | "context" | "absent";
  /** What the member's agent went through while the run was open. */
  readonly faults: readonly AgentFault[];
  /** From before the job was published until its watcher ended. */
  readonly watchedMs: number;
  /** What really happened. */
  readonly trace: Trace;
  /** What a push or a pull left. */
  readonly copy: Copy;
  /** What a watcher saw through the faults. It ends with the job, so perhaps on `lost`. */
  readonly live: Account;
  /** What the mesh holds once all is healed. */
  readonly stored: Account;
}

/** By this much a service that has just started may be behind the one before it. */
const clockToleranceMs = 1000;

const streams = ["stdout", "stderr"] as const;

const is = ({ results }: Account, ...statuses: ResultStatus[]): boolean =>
  statuses.some((status) => results.at(-1)?.status === status);

/** Its agent could not start it, or stopped it. One that was just ending then has the exit code 0, and an error. */
export function wasInterrupted(account: Account): boolean {
  const { exitCode = 128, error, truncated } = account.results.at(-1) ?? {};
  return is(account, "failed") && (exitCode >= 128 || (exitCode === 0 && error !== undefined && !truncated));
}

const claimsItsEnd = (account: Account): boolean => is(account, "succeeded", "failed") && !wasInterrupted(account);

const met = ({ faults }: Evidence, ...kinds: AgentFault[]): boolean => kinds.some((kind) => faults.includes(kind));

/** A context's runs end with their gateway's process, and with a silence of it that is long enough. */
const lostItsGateway = (evidence: Evidence): boolean =>
  evidence.place === "context" && met(evidence, "kill", "term", "silence and kill", "restore folder", "freeze");

const isTransfer = ({ kind }: PlannedJob): boolean => kind === "push" || kind === "pull";

const hasOneResult = ({ results }: Account): boolean =>
  results.length === 1 || (results.length === 2 && results[0]?.status === "lost" && results[1]?.status !== "lost");

/** Each promise, as what must be true of every run. */
const promises = {
  "starts at most once": ({ trace }) => trace.starts <= 1,

  "has one result, or a second after lost": ({ live, stored }) => hasOneResult(live) && hasOneResult(stored),

  "really ran if it succeeded or failed": ({ job, stored, trace }) =>
    !claimsItsEnd(stored) || isTransfer(job) || trace.ends > 0,

  "has its true exit code": ({ job, member, stored }) => {
    const code = job.exitCodes[member] ?? 0;
    if (!claimsItsEnd(stored) || job.kind !== "command") return true;
    // Output that the agent could not keep fails a run, whatever its exit code.
    const { exitCode, truncated } = stored.results.at(-1) ?? {};
    return exitCode === code && (is(stored, "failed") === code > 0 || (truncated === true && code === 0));
  },

  "has its exact output": ({ job, member, stored }) => {
    // What a module printed is shown only if it was stopped before that became its value.
    if (job.kind === "module" && wasInterrupted(stored)) return true;
    const whole = outputOf(job, member);
    const claimsAll = claimsItsEnd(stored) && !stored.results.at(-1)?.truncated;
    return streams.every((name) => (claimsAll ? stored[name] === whole[name] : whole[name].startsWith(stored[name])));
  },

  "loses output only to its agent's disk": (evidence) =>
    !claimsItsEnd(evidence.stored) ||
    !evidence.stored.results.at(-1)?.truncated ||
    met(evidence, "read-only journal", "restore folder"),

  // A push that had run before would find nothing to change.
  "has its true value": ({ job, member, stored }) => {
    const { changed, run } = stored.results.at(-1) ?? {};
    if (!is(stored, "succeeded")) return true;
    return job.kind === "module" ? run === `${job.number} ${member}` : job.kind !== "push" || changed === true;
  },

  // It is a pull's watcher that collects the file.
  "leaves a whole file or none": ({ job, copy, live, stored }) =>
    isTransfer(job) && is(job.kind === "push" ? stored : live, "succeeded") ? copy === "whole" : copy !== "damaged",

  "did not run if it is unreachable or skipped": ({ stored, trace, copy }) =>
    !is(stored, "unreachable", "skipped") || (trace.starts === 0 && copy === "absent"),

  "is interrupted only by a fault of its agent": (evidence) =>
    !wasInterrupted(evidence.stored) ||
    lostItsGateway(evidence) ||
    met(evidence, "kill", "term", "silence and kill", "read-only journal", "restore folder"),

  "outlives its agent once it has started": (evidence) =>
    !wasInterrupted(evidence.stored) || evidence.trace.starts === 0 || lostItsGateway(evidence),

  "is waited for as long as its job asks": ({ job, place, watchedMs }) =>
    place !== "absent" || watchedMs >= (job.options.waitOnlineMs ?? 0) - clockToleranceMs,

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

  "keeps the result that was watched": ({ job, live, stored }) => {
    // Collecting a pull adds to its value.
    const [seen, kept] = [live, stored].map(({ results }) => ({
      ...results.at(-1),
      ...(job.kind === "pull" && { changed: 0 }),
    }));
    return is(live, "lost") || isDeepStrictEqual(seen, kept);
  },

  "is not lost once its agent is back": (evidence) =>
    !is(evidence.stored, "lost") ||
    lostItsGateway(evidence) ||
    met(evidence, "restore folder") ||
    // To the next agent, the chmod of that fault looks like a restore.
    (met(evidence, "read-only journal") && met(evidence, "kill", "silence and kill")),
} satisfies Record<string, (evidence: Evidence) => boolean>;

export type PromiseName = keyof typeof promises;

export const promiseNames = Object.keys(promises) as PromiseName[];

export function brokenPromises(evidence: Evidence): PromiseName[] {
  return promiseNames.filter((name) => !promises[name](evidence));
}

/** One line for each promise that the run broke. */
export function violationsOf(evidence: Evidence): string[] {
  const { job, member, trace, copy, faults, live, stored } = evidence;
  const brief = (account: Account): object => ({
    ...account,
    stdout: account.stdout.length,
    stderr: account.stderr.length,
  });
  return brokenPromises(evidence).map((name) => {
    const seen = JSON.stringify({ trace, copy, faults, live: brief(live), stored: brief(stored) });
    return `${job.kind} ${job.number} on ${member} broke "a run ${name}": ${seen}`;
  });
}
