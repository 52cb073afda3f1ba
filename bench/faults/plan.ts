import type { RunOptions } from "@muster/client";
import type { Random } from "./random.ts";

export interface Members {
  readonly agents: readonly string[];
  /** Reached over ssh, each through one of the agents. */
  readonly contexts: readonly string[];
  /** An agent that has joined, and never comes back. */
  readonly absent: string;
}

/** A job before it is published: enough to write its command, and to know what each run must report. */
export interface PlannedJob {
  /**
   * Names the job in the ledger. The job's id would not do: if one publish made two jobs, that must show as a repeat.
   */
  readonly number: number;
  readonly kind: "command" | "module" | "push" | "pull";
  /** A push or a pull has one member, since all members share this machine's files. */
  readonly members: readonly string[];
  readonly fileBytes: number;
  /** The command writes this many lines to each stream, and pauses after each. */
  readonly pieces: number;
  readonly pauseMs: number;
  /** Then the command counts up to this on stdout, which can take several reports to send. */
  readonly countTo: number;
  /** By member. The others exit with 0. */
  readonly exitCodes: Readonly<Record<string, number>>;
  readonly options: RunOptions;
  readonly cancelAfterMs?: number;
  /** For a rollout in stages: the same as in its options, for the checker. */
  readonly stages?: { readonly canaries: readonly string[]; readonly widths: readonly number[] };
  /** For a rollout that is paused and resumed. */
  readonly pause?: { readonly afterMs: number; readonly forMs: number } | undefined;
}

type JobVariant = (random: Random, members: readonly string[]) => Partial<PlannedJob>;

const failing = (random: Random, members: readonly string[]): PlannedJob["exitCodes"] =>
  Object.fromEntries(members.filter(() => random.oneIn(4)).map((id) => [id, random.between(1, 120)]));

const instant: JobVariant = () => ({});
const slow: JobVariant = (random) => ({ pauseMs: random.between(500, 4000) });
const chatty: JobVariant = (random) => ({ pieces: random.between(2, 6), pauseMs: random.between(30, 400) });
const long: JobVariant = (random) => ({ countTo: random.between(1000, 50_000) });
const exits: JobVariant = (random, members) => ({ exitCodes: failing(random, members) });
const rollout: JobVariant = (random, members) => ({
  pauseMs: random.between(0, 300),
  exitCodes: failing(random, members),
  options: { batch: random.between(1, 4), maxFailures: random.between(0, 3) },
});
const staged: JobVariant = (random, members) => {
  const canaries = random.shuffled(members).slice(0, random.between(0, 2));
  const widths = [random.between(1, 2), random.between(2, 3), random.between(3, 6)];
  return {
    pauseMs: random.between(0, 300),
    exitCodes: random.oneIn(3) ? failing(random, members) : {},
    stages: { canaries, widths },
    pause: random.oneIn(2) ? { afterMs: random.between(0, 1000), forMs: random.between(200, 4000) } : undefined,
    options: {
      canary: canaries.length > 0 ? `L@${canaries.join()}` : undefined,
      batch: widths,
      batchWaitMs: random.oneIn(2) ? random.between(1, 1500) : undefined,
      maxFailures: `${random.between(0, 50)}%`,
      order: random.oneIn(2) ? "random" : "natural",
    },
  };
};
const cancelled: JobVariant = (random) => ({
  pauseMs: random.between(0, 5000),
  cancelAfterMs: random.between(0, 1500),
  options: { batch: random.oneIn(2) ? 3 : undefined, splayMs: random.oneIn(2) ? 1000 : undefined },
});
const timesOut: JobVariant = (random) => ({ pauseMs: 10_000, options: { timeoutMs: random.between(100, 1500) } });
// A splayed run waits in the agent's memory only, where a crash or a broken link drops it.
const splayed: JobVariant = (random) => ({ options: { splayMs: random.between(200, 3000) } });

const module: JobVariant = (random) => ({ kind: "module", pauseMs: random.oneIn(2) ? 0 : random.between(0, 1500) });
const transfer =
  (kind: "push" | "pull"): JobVariant =>
  (random, members) => ({
    kind,
    members: random.shuffled(members).slice(0, 1),
    fileBytes: random.between(1, random.oneIn(2) ? 2000 : 3_000_000),
  });

const commands = [instant, instant, instant, instant, slow, chatty, long, exits, rollout, cancelled, timesOut, splayed];
const variants = [...commands, staged, module, transfer("push"), transfer("pull")];

export function planJobs(random: Random, { agents, contexts, absent }: Members, runs: number): PlannedJob[] {
  const present = [...agents, ...contexts];
  const awaited: JobVariant = () => ({ members: [absent], options: { waitOnlineMs: random.between(2000, 20_000) } });
  const jobs: PlannedJob[] = [];
  for (let planned = 0; planned < runs; ) {
    for (const variant of random.shuffled([...variants, awaited])) {
      const members = random.oneIn(5) ? random.shuffled(present).slice(0, random.between(1, present.length)) : present;
      const { options, ...shape } = variant(random, members);
      const waitOnlineMs = random.oneIn(5) ? random.between(1000, 10_000) : undefined;
      const job = {
        ...plainJob(jobs.length, members),
        ...shape,
        options: { waitOnlineMs, ...options, sensitive: random.oneIn(8) },
      };
      jobs.push(job);
      planned += job.members.length;
    }
  }
  return jobs;
}

export function plainJob(number: number, members: readonly string[]): PlannedJob {
  return {
    number,
    kind: "command",
    members,
    fileBytes: 0,
    pieces: 1,
    pauseMs: 0,
    countTo: 0,
    exitCodes: {},
    options: {},
  };
}
