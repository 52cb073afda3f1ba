import {
  notOptions as _,
  checkStatus,
  failAsTooOld,
  fromTaskOutcome,
  guardMethods,
  invalid,
  MusterError,
  type OutcomeWord,
  type ResultGroup as ResultGroupMessage,
  type ResultStatus,
  resultStatuses,
  toRunStatus,
} from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import type { Connection } from "./connection.ts";
import { checkText, compact } from "./fields.ts";
import { endOf, type Result, returnedBy, type Task, toTask } from "./job-events.ts";

export interface SliceOptions {
  /** How many to pass over. */
  readonly skip?: number | undefined;
  /** Default: as many as the mesh gives at a time, which is also the most that it gives. */
  readonly limit?: number | undefined;
}

interface StreamOption {
  /** Default: standard output. */
  readonly stderr?: boolean | undefined;
}

/** Runs whose results are equal. See ResultGroup in the API, which has the bounds of each part. */
export interface ResultGroup extends Pick<Result, "status" | "reason" | "exitCode" | "error" | "truncated"> {
  readonly count: number;
  /** The first of its members. */
  readonly members: readonly string[];
  /** All its members, such as `web-[01-40,42]`. */
  readonly memberRanges: string;
  readonly changed: boolean;
  /** These three are plain text, and only a beginning if `shortened` is set. */
  readonly stdout: string;
  readonly stderr: string;
  readonly value: string;
  readonly shortened: boolean;
  /** The lines of a unified diff from the commonest group. */
  readonly difference: readonly string[];
}

export interface FoldedResults {
  /** Absent if no run has a result. */
  readonly commonest?: ResultGroup;
  /** The others: first those that did not succeed, and then the smaller before the larger. */
  readonly groups: readonly ResultGroup[];
  /** How many groups there are, the commonest included. */
  readonly total: number;
}

export interface RunOutline {
  /** Absent until the run has ended. */
  readonly result?: Omit<Result, "job" | "agent">;
  readonly stdout: { readonly bytes: number; readonly lines: number };
  readonly stderr: { readonly bytes: number; readonly lines: number };
  /** In a play: the member's last tasks that have a message. */
  readonly tasks: readonly Task[];
}

export interface PlayTask extends Pick<Task, "name" | "action"> {
  /** By member, for those that were asked for and on which the task has ended. */
  readonly outcomes: Readonly<Record<string, OutcomeWord>>;
  /** Of all the play's members. */
  readonly counts: Readonly<Partial<Record<OutcomeWord, number>>>;
}

const sliceOptions = { skip: true, limit: true } as const;
const maxUint32 = 2 ** 32 - 1;

/** Reads a job in parts that fit on a screen. The mesh folds and searches, so the output stays there. */
export class JobViews {
  readonly #connection: Connection;

  static {
    guardMethods(JobViews, {
      fold: [_, { ...sliceOptions, statuses: true }],
      run: [_, _],
      lines: [_, _, { ...sliceOptions, stderr: true }],
      search: [_, _, _, { skip: true, stderr: true }],
      tasks: [_, _, sliceOptions],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Groups the results so far, and says how each group differs from the largest. */
  async fold(
    jobId: string,
    options: SliceOptions & { readonly statuses?: readonly ResultStatus[] | undefined } = {},
  ): Promise<FoldedResults> {
    const statuses = options.statuses?.map((status) => toRunStatus(checkStatus(status, resultStatuses)));
    if (statuses?.length === 0) throw invalid("the list of statuses is empty");
    const request = { jobId, statuses, ...toSlice(options) };
    const { commonest, groups, total } = await this.#whole((call) => this.#connection.views.FoldResults(request, call));
    return compact({ commonest: commonest ? toGroup(commonest) : undefined, groups: groups.map(toGroup), total });
  }

  /** One member's run, with the size of its output in place of the output. */
  async run(jobId: string, member: string): Promise<RunOutline> {
    const answer = await this.#whole((call) => this.#connection.views.GetRun({ jobId, member }, call));
    const { result, stdout, stderr, tasks } = answer;
    return compact({
      result: result ? compact({ ...endOf(result), value: returnedBy(result) }) : undefined,
      stdout: stdout ?? { bytes: 0, lines: 0 },
      stderr: stderr ?? { bytes: 0, lines: 0 },
      tasks: tasks.map(toTask),
    });
  }

  /** Some lines of one member's output, without their line ends. */
  async lines(jobId: string, member: string, options: SliceOptions & StreamOption = {}): Promise<string[]> {
    const request = { jobId, member, stderr: options.stderr, ...toSlice(options) };
    return (await this.#whole((call) => this.#connection.views.ReadOutput(request, call))).lines;
  }

  /** The numbers, from 0, of the lines of one member's output that hold some text, in either case. */
  async search(
    jobId: string,
    member: string,
    text: string,
    options: Pick<SliceOptions, "skip"> & StreamOption = {},
  ): Promise<{ readonly lines: number[]; readonly more: boolean }> {
    checkText("the text", text);
    const request = { jobId, member, text, stderr: options.stderr, skip: toSlice(options).skip };
    const { lines, more } = await this.#whole((call) => this.#connection.views.SearchOutput(request, call));
    return { lines, more };
  }

  /** Some of a play's tasks, in the order in which they first ended. */
  async tasks(
    jobId: string,
    members: readonly string[] = [],
    options: SliceOptions = {},
  ): Promise<{ readonly tasks: PlayTask[]; readonly total: number }> {
    const request = { jobId, members: [...members], ...toSlice(options) };
    const { tasks, total } = await this.#whole((call) => this.#connection.views.ListTasks(request, call));
    return {
      tasks: tasks.map(({ name, action, outcomes, counts }) => {
        const ended = outcomes.flatMap((outcome, i) =>
          outcome === "TASK_OUTCOME_UNSPECIFIED" ? [] : [[members[i], fromTaskOutcome(outcome)]],
        );
        return { name, action, outcomes: Object.fromEntries(ended), counts };
      }),
      total,
    };
  }

  /** The service reads on for a while in each call, so there is no need to wait between them. */
  async #whole<Answer extends { partial: boolean }>(ask: (call: CallOptions) => Promise<Answer>): Promise<Answer> {
    for (;;) {
      const answer = await this.#connection.repeat(ask).catch(failAsTooOld("reading a job in parts"));
      if (!answer.partial) return answer;
    }
  }
}

function toSlice({ skip = 0, limit = maxUint32 }: SliceOptions): { skip: number; pageSize: number } {
  if (!Number.isInteger(skip) || skip < 0) throw invalid("skip must be a whole number, at least 0");
  if (!Number.isInteger(limit) || limit < 1) throw invalid("the limit must be a whole number, at least 1");
  return { skip: Math.min(skip, maxUint32), pageSize: Math.min(limit, maxUint32) };
}

function toGroup({ key: _key, result, ...group }: ResultGroupMessage): ResultGroup {
  if (result === null) throw new MusterError("INTERNAL", "the mesh sent a group of results that has no result");
  return { ...endOf(result), ...group };
}
