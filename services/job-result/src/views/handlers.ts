import {
  checkStatus,
  fromRunStatus,
  invalid,
  type OutcomeWord,
  type PlayTaskInit,
  resultStatuses,
  toTaskOutcome,
} from "@muster/protocol";
import type { Call, Handlers } from "@muster/runtime";
import type { Dependencies } from "../dependencies.ts";
import { resolveJobId } from "../job-ids.ts";
import { JobVisibility } from "../visibility.ts";
import { type CaughtUp, DigestCache } from "./digest-cache.ts";
import { foldResults } from "./fold-results.ts";
import type { TaskRow } from "./play-table.ts";
import { RunRecord } from "./run-record.ts";
import { watchRuns } from "./watch-runs.ts";

/** job_view.proto states these. */
const bounds = { lines: 500, matches: 1000, searchBytes: 1024, tasks: 100, hosts: 100 };

export function jobViewHandlers(deps: Dependencies): Handlers<"JobViewService"> {
  const cache = new DigestCache(deps.events);

  /** The job's digest, which readers share, and which of its members this caller may see. */
  async function open(jobId: string, call: Call) {
    const visibility = new JobVisibility(call, deps);
    const { job } = await deps.store.get(await resolveJobId(jobId, call, deps));
    await visibility.view(job);
    const reading = { job, reader: visibility.reader, signal: call.signal };
    const [{ value: digest, partial }, seen] = await Promise.all([cache.digest(reading), visibility.membersIn(job)]);
    const isVisible = (member: string): boolean => seen?.has(digest.runs.get(member)?.uid ?? "") ?? true;
    return { reading, digest, partial, isVisible };
  }

  /** A member that the caller may not see has an empty record, like one that has no run. */
  async function recordOf(request: { jobId: string; member: string }, call: Call): Promise<CaughtUp<RunRecord>> {
    const { reading, digest, partial, isVisible } = await open(request.jobId, call);
    const run = digest.runs.get(request.member);
    if (run === undefined || !isVisible(request.member)) return { value: new RunRecord(), partial };
    const record = await cache.record(reading, request.member, run.spans);
    return { value: record.value, partial: partial || record.partial };
  }

  return {
    async *WatchRuns({ jobId }, call) {
      yield* watchRuns(await resolveJobId(jobId, call, deps), call, deps);
    },

    async FoldResults(request, call) {
      for (const status of request.statuses) checkStatus(fromRunStatus(status), resultStatuses);
      const { digest, partial, isVisible } = await open(request.jobId, call);
      const runs = [...digest.runs].filter(([member]) => isVisible(member));
      return { ...(await foldResults(runs, request)), partial };
    },

    async GetRun(request, call) {
      const { value: record, partial } = await recordOf(request, call);
      const [stdout, stderr] = [record.stdout, record.stderr].map(({ bytes, lines }) => ({ bytes, lines }));
      return { result: record.result, stdout, stderr, tasks: record.tasks, partial };
    },

    async ReadOutput({ stderr, skip, pageSize, ...run }, call) {
      const { value: record, partial } = await recordOf(run, call);
      const count = Math.min(pageSize || bounds.lines, bounds.lines);
      return { lines: record[stderr ? "stderr" : "stdout"].read(skip, count), partial };
    },

    async SearchOutput({ stderr, text, skip, ...run }, call) {
      if (text === "" || Buffer.byteLength(text) > bounds.searchBytes) {
        throw invalid(`the text to look for must have from 1 to ${bounds.searchBytes} bytes`);
      }
      const { value: record, partial } = await recordOf(run, call);
      const found = record[stderr ? "stderr" : "stdout"].search(text, skip, bounds.matches + 1);
      return { lines: found.slice(0, bounds.matches), more: found.length > bounds.matches, partial };
    },

    async ListTasks({ jobId, members, skip, pageSize }, call) {
      if (members.length > bounds.hosts) throw invalid(`ask for at most ${bounds.hosts} hosts at a time`);
      const { digest, partial, isVisible } = await open(jobId, call);
      const rows = digest.tasks.rows.filter(({ outcomes }) => someOf(outcomes.keys(), isVisible));
      const page = rows.slice(skip, skip + Math.min(pageSize || bounds.tasks, bounds.tasks));
      return { tasks: page.map((row) => toPlayTask(row, members, isVisible)), total: rows.length, partial };
    },
  };
}

function toPlayTask(row: TaskRow, members: string[], isVisible: (member: string) => boolean): PlayTaskInit {
  const counts: Partial<Record<OutcomeWord, number>> = {};
  for (const [member, outcome] of row.outcomes) if (isVisible(member)) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const outcomes = members.map((member) => {
    const outcome = row.outcomes.get(member);
    return outcome && isVisible(member) ? toTaskOutcome(outcome) : "TASK_OUTCOME_UNSPECIFIED";
  });
  return { name: row.name, action: row.action, outcomes, counts };
}

function someOf<Item>(items: Iterable<Item>, test: (item: Item) => boolean): boolean {
  for (const item of items) if (test(item)) return true;
  return false;
}
