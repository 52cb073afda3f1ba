import {
  notOptions as _,
  failAsTooOld,
  guardMethods,
  invalid,
  type OptionNames,
  taskOutcomes,
  toTaskOutcome,
} from "@muster/protocol";
import type { Connection } from "./connection.ts";
import type { Result, Task } from "./job-events.ts";
import { MemberSteps } from "./play-steps.ts";
import { publishOnce } from "./publish.ts";
import { type RunOptions, toSpec } from "./run-options.ts";

/** See BeginPlayRequest in the API. */
export interface PlayOptions {
  readonly title?: string | undefined;
  readonly hosts?: string | undefined;
  readonly playbook?: string | undefined;
  readonly check?: boolean | undefined;
  readonly requestId?: string | undefined;
}

/** See ReportPlayRequest in the API. */
export interface PlayReport {
  /** How many tasks were reported before these. */
  readonly offset: number;
  readonly tasks?: readonly (Task & { readonly member: string })[];
  readonly end?: "finished" | "interrupted" | undefined;
}

/** See RunPlayStepRequest in the API. */
export type StepOptions = Pick<
  RunOptions,
  "args" | "kwargs" | "user" | "cwd" | "env" | "files" | "timeoutMs" | "requestId"
>;

const stepOptions: OptionNames<StepOptions> = {
  args: true,
  kwargs: true,
  user: true,
  cwd: true,
  env: true,
  files: true,
  timeoutMs: true,
  requestId: true,
};

const ends = { finished: "PLAY_END_FINISHED", interrupted: "PLAY_END_INTERRUPTED" } as const;

/** Writes the records of plays, as muster's Ansible plugins do. To read one, treat it as a job. */
export class Plays {
  readonly #connection: Connection;
  /** By play and member. */
  readonly #steps = new Map<string, MemberSteps>();

  static {
    guardMethods(Plays, {
      begin: [_, { title: true, hosts: true, playbook: true, check: true, requestId: true }],
      report: [_, { offset: true, tasks: true, end: true }],
      runStep: [_, _, _, stepOptions],
      cancelStep: [_, _, _],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
    connection.closing.addEventListener("abort", () => {
      for (const steps of this.#steps.values()) steps.finish();
    });
  }

  /** Stores the record of a play on these members, and returns its id. */
  async begin(members: readonly string[], { requestId: given, ...play }: PlayOptions = {}): Promise<string> {
    const { jobId } = await publishOnce(this.#connection, given, (requestId, call) =>
      this.#connection.publisher.BeginPlay({ ...play, members: [...members], requestId }, call),
    ).catch(failAsTooOld("the record of a play"));
    return jobId;
  }

  /** Adds tasks to a play, or ends it. Call it at least every 20 s until the end, with no tasks if there are none. */
  async report(jobId: string, { offset, tasks = [], end }: PlayReport): Promise<void> {
    if (end !== undefined && !Object.hasOwn(ends, end)) throw invalid('a play ends as "finished" or "interrupted"');
    const reported = tasks.map(({ member, name, action, outcome, message }) => {
      if (!taskOutcomes.includes(outcome)) throw invalid(`a task's outcome is one of ${taskOutcomes.join(", ")}`);
      return { member, result: { name, action, outcome: toTaskOutcome(outcome), message } };
    });
    const request = { jobId, offset, tasks: reported, end: end && ends[end] };
    await this.#connection.repeat((call) => this.#connection.jobs.ReportPlay(request, call));
  }

  /**
   * Runs one step of a play on one of its members, at most once and with no job. Returns undefined, having run nothing, if
   * the member needs a job instead.
   */
  async runStep(play: string, member: string, name: string, options: StepOptions = {}): Promise<Result | undefined> {
    const { invocation } = toSpec(member, name, options);
    return this.#stepsOf(play, member).run({ invocation, requestId: options.requestId });
  }

  /** Stops a step, or sees that it never starts, and returns its result. Its `runStep` then fails with ABORTED. */
  async cancelStep(play: string, member: string, requestId: string): Promise<Result | undefined> {
    return this.#stepsOf(play, member).run({ requestId, cancel: true });
  }

  #stepsOf(play: string, member: string): MemberSteps {
    const key = `${play} ${member}`;
    const steps =
      this.#steps.get(key) ?? new MemberSteps(this.#connection, play, member, () => this.#steps.delete(key));
    this.#steps.set(key, steps);
    return steps;
  }
}
