import { notOptions as _, failAsTooOld, guardMethods, invalid, taskOutcomes, toTaskOutcome } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import type { Task } from "./job-events.ts";
import { publishOnce } from "./publish.ts";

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

const ends = { finished: "PLAY_END_FINISHED", interrupted: "PLAY_END_INTERRUPTED" } as const;

/** Writes the records of plays, as muster's Ansible plugins do. To read one, treat it as a job. */
export class Plays {
  readonly #connection: Connection;

  static {
    guardMethods(Plays, {
      begin: [_, { title: true, hosts: true, playbook: true, check: true, requestId: true }],
      report: [_, { offset: true, tasks: true, end: true }],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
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
}
