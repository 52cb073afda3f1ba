import { Backoff } from "@muster/base";
import { guardMethods, hasCode } from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import type { Connection } from "./connection.ts";
import { type Job, toJob } from "./jobs.ts";
import { type Member, toMember } from "./members.ts";

export interface Change<Subject> {
  readonly cursor: string;
  /** See MemberChange and JobChange in the API. */
  readonly kind: string;
  /** Just after the change. A member has facts only if the kind is `facts`. */
  readonly subject: Subject;
}

export interface ChangePage<Subject> {
  readonly changes: readonly Change<Subject>[];
  /** Pass this cursor to resume after this page. */
  readonly cursor: string;
  /** Whether these were the newest changes in the log. */
  readonly caughtUp: boolean;
}

export interface FollowOptions {
  /** Default: now. If the log no longer has it, the loop throws OUT_OF_RANGE. */
  readonly cursor?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The mesh's two logs of changes. A loop over one has no end, and no gap or repeat even if the mesh restarts. */
export class Changes {
  readonly #connection: Connection;

  static {
    const options = { cursor: true, signal: true } as const;
    guardMethods(Changes, { members: [options], jobs: [options] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async *members(options: FollowOptions = {}): AsyncGenerator<ChangePage<Member>> {
    for await (const { changes, ...page } of this.#follow(this.#connection.context.WatchMemberChanges, options)) {
      yield {
        ...page,
        changes: changes.flatMap(({ member, ...rest }) => (member ? { ...rest, subject: toMember(member) } : [])),
      };
    }
  }

  async *jobs(options: FollowOptions = {}): AsyncGenerator<ChangePage<Job>> {
    for await (const { changes, ...page } of this.#follow(this.#connection.jobs.WatchJobChanges, options)) {
      yield { ...page, changes: changes.map(({ job, ...rest }) => ({ ...rest, subject: toJob(job) })) };
    }
  }

  async *#follow<Page extends { cursor: string }>(
    watch: (request: { cursor: string }, options: CallOptions) => AsyncIterable<Page>,
    { cursor = "", signal: given }: FollowOptions,
  ): AsyncGenerator<Page> {
    const signal = AbortSignal.any([this.#connection.options.signal, ...(given ? [given] : [])]);
    for (const backoff = new Backoff(100, 1000); ; await backoff.wait(signal)) {
      try {
        for await (const page of watch({ cursor }, { signal })) {
          backoff.reset();
          cursor = page.cursor;
          yield page;
        }
      } catch (error) {
        if (!hasCode(error, "UNAVAILABLE")) throw error;
      }
    }
  }
}
