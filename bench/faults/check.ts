import { isDeepStrictEqual } from "node:util";
import type { ResultStatus } from "@muster/client";
import { outputOf, type Trace } from "./command.ts";
import type { AgentFault } from "./fault-injector.ts";
import type { Copy } from "./files.ts";
import type { Observation } from "./observations.ts";
import type { PlannedJob } from "./plan.ts";

/** Three independent views of one run. */
export interface Evidence {
  readonly job: PlannedJob;
  readonly member: string;
  readonly memberKind: "agent" | "context" | "absent";
  /** What the member's agent went through while the run was open. */
  readonly faults: readonly AgentFault[];
  /** From before the job was published until its watcher ended. */
  readonly watchedMs: number;
  /** What really happened. */
  readonly trace: Trace;
  /** What a push or a pull left. */
  readonly copy: Copy;
  /** What a watcher saw through the faults. It ends with the job, so perhaps on `lost`. */
  readonly live: Observation;
  /** What the mesh holds once all faults have ended. */
  readonly stored: Observation;
}

/** A service that has just started may have a clock that is this far behind its predecessor's. */
const clockToleranceMs = 1000;

const streams = ["stdout", "stderr"] as const;

const hasStatus = ({ results }: Observation, ...statuses: ResultStatus[]): boolean =>
  statuses.some((status) => results.at(-1)?.status === status);

/**
 * Whether the agent could not start the run, or stopped it. A run that was just ending has exit code 0 and an error.
 */
export function wasInterrupted(observation: Observation): boolean {
  const { exitCode = 128, error, truncated } = observation.results.at(-1) ?? {};
  return hasStatus(observation, "failed") && (exitCode >= 128 || (exitCode === 0 && error !== undefined && !truncated));
}

const claimsCompletion = (observation: Observation): boolean =>
  hasStatus(observation, "succeeded", "failed") && !wasInterrupted(observation);

const hadFault = ({ faults }: Evidence, ...kinds: AgentFault[]): boolean => kinds.some((kind) => faults.includes(kind));

/** A context's runs end when their gateway's process does, or when the gateway is silent for long enough. */
const lostItsGateway = (evidence: Evidence): boolean =>
  evidence.memberKind === "context" &&
  hadFault(evidence, "kill", "term", "silence and kill", "restore folder", "freeze");

const isTransfer = ({ kind }: PlannedJob): boolean => kind === "push" || kind === "pull";

const hasOneResult = ({ results }: Observation): boolean =>
  results.length === 1 || (results.length === 2 && results[0]?.status === "lost" && results[1]?.status !== "lost");

/** Each promise, as what must be true of every run. */
const promises = {
  "starts at most once": ({ trace }) => trace.starts <= 1,

  "has one result, or a second after lost": ({ live, stored }) => hasOneResult(live) && hasOneResult(stored),

  "really ran if it succeeded or failed": ({ job, stored, trace }) =>
    !claimsCompletion(stored) || isTransfer(job) || trace.ends > 0,

  "has its true exit code": ({ job, member, stored }) => {
    const code = job.exitCodes[member] ?? 0;
    if (!claimsCompletion(stored) || job.kind !== "command") return true;
    // Output that the agent could not keep fails a run, whatever its exit code.
    const { exitCode, truncated } = stored.results.at(-1) ?? {};
    return exitCode === code && (hasStatus(stored, "failed") === code > 0 || (truncated === true && code === 0));
  },

  "has its exact output": ({ job, member, stored }) => {
    // What a module printed is shown only if the module was stopped before that output became its value.
    if (job.kind === "module" && wasInterrupted(stored)) return true;
    const whole = outputOf(job, member);
    const claimsAll = claimsCompletion(stored) && !stored.results.at(-1)?.truncated;
    return streams.every((name) => (claimsAll ? stored[name] === whole[name] : whole[name].startsWith(stored[name])));
  },

  "loses output only to its agent's disk": (evidence) =>
    !claimsCompletion(evidence.stored) ||
    !evidence.stored.results.at(-1)?.truncated ||
    hadFault(evidence, "read-only journal", "restore folder"),

  // A push that had run before would find nothing to change.
  "has its true value": ({ job, member, stored }) => {
    const { changed, run } = stored.results.at(-1) ?? {};
    if (!hasStatus(stored, "succeeded")) return true;
    return job.kind === "module" ? run === `${job.number} ${member}` : job.kind !== "push" || changed === true;
  },

  // It is a pull's watcher that collects the file.
  "leaves a whole file or none": ({ job, copy, live, stored }) =>
    isTransfer(job) && hasStatus(job.kind === "push" ? stored : live, "succeeded")
      ? copy === "whole"
      : copy !== "damaged",

  "did not run if it is unreachable or skipped": ({ stored, trace, copy }) =>
    !hasStatus(stored, "unreachable", "skipped") || (trace.starts === 0 && copy === "absent"),

  "is interrupted only by a fault of its agent": (evidence) =>
    !wasInterrupted(evidence.stored) ||
    lostItsGateway(evidence) ||
    hadFault(evidence, "kill", "term", "silence and kill", "read-only journal", "restore folder"),

  "outlives its agent once it has started": (evidence) =>
    !wasInterrupted(evidence.stored) || evidence.trace.starts === 0 || lostItsGateway(evidence),

  "is waited for as long as its job asks": ({ job, memberKind, watchedMs }) =>
    memberKind !== "absent" || watchedMs >= (job.options.waitOnlineMs ?? 0) - clockToleranceMs,

  "is stopped or held back only if its job asks": ({ job: { options, cancelAfterMs }, stored }) => {
    if (hasStatus(stored, "timed_out")) return options.timeoutMs !== undefined;
    if (hasStatus(stored, "cancelled")) return cancelAfterMs !== undefined;
    return !hasStatus(stored, "skipped") || cancelAfterMs !== undefined || options.batch !== undefined;
  },

  "does not go on after its timeout": ({ job, trace }) => job.options.timeoutMs === undefined || trace.ends === 0,

  "is watched with no gap and no repeat": ({ live, stored }) =>
    hasStatus(live, "lost")
      ? live.starts <= stored.starts && streams.every((name) => stored[name].startsWith(live[name]))
      : live.starts === stored.starts && streams.every((name) => stored[name] === live[name]),

  "keeps the result that was watched": ({ job, live, stored }) => {
    // Collecting a pull adds to its value.
    const [seen, kept] = [live, stored].map(({ results }) => ({
      ...results.at(-1),
      ...(job.kind === "pull" && { changed: 0 }),
    }));
    return hasStatus(live, "lost") || isDeepStrictEqual(seen, kept);
  },

  "is not lost once its agent is back": (evidence) =>
    !hasStatus(evidence.stored, "lost") ||
    lostItsGateway(evidence) ||
    hadFault(evidence, "restore folder") ||
    // To the next agent, the chmod of that fault looks like a restore.
    (hadFault(evidence, "read-only journal") && hadFault(evidence, "kill", "silence and kill")),
} satisfies Record<string, (evidence: Evidence) => boolean>;

export type PromiseName = keyof typeof promises;

export const promiseNames = Object.keys(promises) as PromiseName[];

export function brokenPromises(evidence: Evidence): PromiseName[] {
  return promiseNames.filter((name) => !promises[name](evidence));
}

/** One line for each promise that the run broke. */
export function violationsOf(evidence: Evidence): string[] {
  const { job, member, trace, copy, faults, live, stored } = evidence;
  const brief = (observation: Observation): object => ({
    ...observation,
    stdout: observation.stdout.length,
    stderr: observation.stderr.length,
  });
  return brokenPromises(evidence).map((name) => {
    const seen = JSON.stringify({ trace, copy, faults, live: brief(live), stored: brief(stored) });
    return `${job.kind} ${job.number} on ${member} broke "a run ${name}": ${seen}`;
  });
}
