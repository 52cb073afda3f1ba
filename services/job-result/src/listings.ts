import { messageOf, quote } from "@muster/base";
import {
  apiLevel,
  checkLabels,
  checkName,
  codecOf,
  type HistoryEntryInit,
  invalid,
  isJobId,
  type ListHistoryRequest,
  type ListJobsRequest,
  limits,
  type ResultStatus,
  toMs,
  toRunStatus,
} from "@muster/protocol";
import type { Call, Handlers } from "@muster/runtime";
import type { CallOptions } from "@muster/transport";
import type { Dependencies } from "./dependencies.ts";
import { toResultMessage } from "./events.ts";
import { resolveJobId } from "./job-ids.ts";
import type { Found, FoundPage, IndexFilter } from "./job-index.ts";
import { stateOf, toRunSummary } from "./job-message.ts";
import type { StoredJob } from "./stored.ts";
import { JobVisibility } from "./visibility.ts";

const defaultPageSize = 50;
/** How many jobs one call looks at for a filter that has no index, so that a rare one costs no more than a common one. */
const filterScanSize = 1000;
/** The same for a token with a scope, for which each job's runs are read. */
const scopeScanSize = 100;
/** A page token is a job's number, which is below this, or its position in the indexes, which is not. */
const leastPosition = 1e14;
/** How long a page of history waits in all for the file service, which has the errors of jobs whose output has moved. */
const movedErrorsMs = 3000;

const outcomes = codecOf("Outcome");

export function listingHandlers(deps: Dependencies) {
  const { store, index, events, upgrade } = deps;

  /** Keeps what the caller may see and `isWanted` accepts, up to the size of a page. */
  async function pageOf(
    { found, next }: FoundPage,
    size: number,
    visibility: JobVisibility,
    isWanted: (job: StoredJob) => boolean = () => true,
  ): Promise<{ page: Found[]; nextPageToken: string }> {
    const views = await visibility.views(found.map(({ job }) => job));
    const visible: Found[] = [];
    for (const [i, each] of found.entries()) {
      const job = views[i];
      const isOutside = each.run && (await visibility.membersIn(each.job))?.has(each.run.uid) === false;
      if (job && !isOutside && isWanted(job)) visible.push({ ...each, job });
    }
    const page = visible.slice(0, size);
    return { page, nextPageToken: String((visible.length > size ? page.at(-1)?.position : next) ?? "") };
  }

  async function findJobs(request: ListJobsRequest, count: number, call: Call): Promise<FoundPage> {
    const { member, labels, topLevel } = request;
    const before = positionIn(request.pageToken);
    const parent = request.parent ? await resolveJobId(request.parent, call, deps) : undefined;
    const filter = { member: member || undefined, labels, parent, topLevel, ...spanOf(request) };
    if (member || parent || request.since || request.until || Object.keys(labels).length > 0) {
      await upgrade.finish("listing jobs by member, label, time or parent", call.signal);
      return index.find(filter, before, count);
    }
    // A store that has no indexes yet has no plays either.
    const usesIndex = before === undefined ? topLevel && (await upgrade.stage()) === "done" : before >= leastPosition;
    return usesIndex ? index.find(filter, before, count) : index.list(before, count);
  }

  async function toEntry(
    { job, run }: Found,
    visibility: JobVisibility,
    options: CallOptions,
  ): Promise<HistoryEntryInit> {
    const entry = { job: visibility.toMessage(job), status: run && toRunStatus(run.status) };
    if (!run?.result) return entry;
    const { errorAt, ...summary } = run.result;
    const error =
      errorAt &&
      (await events.at(job.id, errorAt, visibility.reader, options).then(
        (found) => found?.payload && outcomes.decode(found.payload).error,
        (failure: unknown) => `the error cannot be read now: ${messageOf(failure)}`,
      ));
    const result = toResultMessage({ ...summary, status: run.status as ResultStatus, startedAt: run.startedAt }, error);
    return { ...entry, result, changed: summary.changed };
  }

  return {
    async ListJobs(request, call) {
      checkFilter(request);
      const visibility = new JobVisibility(call, deps);
      const { jobIds, topLevel, publisher, labels } = request;
      const state = request.state === "JOB_STATE_UNSPECIFIED" ? undefined : request.state;
      const size = jobIds.length || sizeOf(request);
      const isSparse = state || request.function || publisher || Object.keys(labels).length > 0;
      const count = visibility.hasScope ? scopeScanSize : isSparse ? filterScanSize : size;
      const found =
        jobIds.length > 0 ? { found: await index.read(jobIds), next: undefined } : await findJobs(request, count, call);
      const isWanted = (job: StoredJob): boolean =>
        (state ?? stateOf(job)) === stateOf(job) &&
        ["", job.function].includes(request.function) &&
        ["", job.publisher].includes(publisher) &&
        !(topLevel && job.parent);
      const { page, nextPageToken } = await pageOf(found, size, visibility, isWanted);
      return { jobs: page.map(({ job }) => visibility.toMessage(job)), nextPageToken, apiLevel };
    },

    async ListHistory(request, call) {
      const { member, topLevel } = request;
      checkName("the member's id", member);
      const visibility = new JobVisibility(call, deps);
      const size = sizeOf(request);
      const filter = { member, topLevel, ...spanOf(request) };
      await upgrade.finish("a member's history", call.signal);
      const found = await index.find(filter, positionIn(request.pageToken), visibility.hasScope ? scopeScanSize : size);
      const { page, nextPageToken } = await pageOf(found, size, visibility);
      const entries: HistoryEntryInit[] = [];
      const deadline = performance.now() + movedErrorsMs;
      for (const each of page) {
        const timeoutMs = Math.max(1, Math.round(deadline - performance.now()));
        entries.push(await toEntry(each, visibility, { signal: call.signal, timeoutMs }));
      }
      return { entries, nextPageToken };
    },

    async ListRuns({ jobId, pageToken }, call) {
      const visibility = new JobVisibility(call, deps);
      const id = await resolveJobId(jobId, call, deps);
      const { runs, cursor } = await store.listRuns(id, String(positionIn(pageToken) ?? 0));
      const seen = visibility.hasScope
        ? await visibility.membersIn(await visibility.view((await store.get(id)).job))
        : undefined;
      return {
        runs: runs.filter(({ uid }) => seen?.has(uid) ?? true).map(toRunSummary),
        nextPageToken: cursor === "0" ? "" : cursor,
      };
    },
  } satisfies Partial<Handlers<"JobResultService">>;
}

function checkFilter({ member, labels, since, until, parent, jobIds }: ListJobsRequest): void {
  if (member) checkName("the member's id", member);
  checkLabels(labels);
  if (jobIds.length === 0) return;
  if (jobIds.length > limits.pageSize || !jobIds.every(isJobId)) {
    throw invalid(`job_ids takes at most ${limits.pageSize} whole ids`);
  }
  if (member || since || until || parent || Object.keys(labels).length > 0) {
    throw invalid("job_ids cannot be combined with a member, labels, a time or a parent");
  }
}

const sizeOf = ({ pageSize }: { pageSize: number }): number => Math.min(pageSize || defaultPageSize, limits.pageSize);

function spanOf({
  since,
  until,
}: Pick<ListHistoryRequest, "since" | "until">): Pick<IndexFilter, "sinceMs" | "untilMs"> {
  return { sinceMs: toMs(since), untilMs: toMs(until) };
}

function positionIn(pageToken: string): number | undefined {
  if (!/^\d{0,16}$/.test(pageToken)) throw invalid(`${quote(pageToken)} is not a page token from this list`);
  return Number(pageToken) || undefined;
}
