import { failAsTooOld, fromRunStatus, type HistoryEntry, type OptionNames, type StatusWord } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { checkFilters, checkText, compact, type TimeSpan, toTimestamps } from "./fields.ts";
import { endOf, type Result } from "./job-events.ts";
import { type Job, type JobFilter, toJob, toJobState } from "./jobs.ts";
import { listPages, type PageOptions } from "./paging.ts";

const defaultLimit = 50;

export type HistoryFilter = TimeSpan & Pick<JobFilter, "topLevel">;

/** One run of a member: its result without the output and the value, and what its job was. */
export interface HistoryRun
  extends Pick<Result, "job" | "agent" | "reason" | "exitCode" | "error" | "startedAt" | "durationMs" | "truncated">,
    Pick<Job, "function" | "preview" | "publisher" | "title" | "createdAt" | "parent" | "play"> {
  /** A result, or where the run stands until it has one. */
  readonly status: StatusWord;
  readonly changed?: true;
  readonly sensitive?: true;
}

export const historyOptions: OptionNames<HistoryFilter & PageOptions> = {
  limit: true,
  page: true,
  since: true,
  until: true,
  topLevel: true,
};

export const jobListOptions: OptionNames<JobFilter & PageOptions> = {
  ...historyOptions,
  state: true,
  function: true,
  publisher: true,
  member: true,
  labels: true,
  parent: true,
};

export async function listJobs(
  connection: Connection,
  { limit, page, state, ...filter }: JobFilter & PageOptions,
): Promise<{ jobs: Job[]; next?: string }> {
  checkFilters({ member: filter.member, parent: filter.parent });
  for (const [key, value] of Object.entries(filter.labels ?? {})) checkText(`the label ${key}`, value);
  const request = { ...filter, ...toTimestamps(filter), state: toJobState(state) };
  const { items, ...rest } = await listPages(connection, { limit, page }, defaultLimit, async (paging, call) => {
    const { jobs, nextPageToken } = await connection.jobs.ListJobs({ ...request, ...paging }, call);
    return { items: jobs.map(toJob), nextPageToken };
  });
  return { jobs: items, ...rest };
}

export async function listHistory(
  connection: Connection,
  member: string,
  { limit, page, ...filter }: HistoryFilter & PageOptions,
): Promise<{ runs: HistoryRun[]; next?: string }> {
  checkText("the member's id", member);
  const request = { member, ...filter, ...toTimestamps(filter) };
  const { items, ...rest } = await listPages(connection, { limit, page }, defaultLimit, async (paging, call) => {
    const { entries, nextPageToken } = await connection.jobs
      .ListHistory({ ...request, ...paging }, call)
      .catch(failAsTooOld("a member's history"));
    return { items: entries.map((entry) => toHistoryRun(member, entry)), nextPageToken };
  });
  return { runs: items, ...rest };
}

function toHistoryRun(agent: string, { status, result, changed, ...entry }: HistoryEntry): HistoryRun {
  const { id, function: name, preview, publisher, title, createdAt, parent, play, sensitive } = toJob(entry.job);
  return compact({
    job: id,
    agent,
    ...(result && endOf(result)),
    status: fromRunStatus(status),
    changed: changed || undefined,
    function: name,
    preview,
    publisher,
    title,
    createdAt,
    parent,
    play,
    sensitive: sensitive || undefined,
  });
}
