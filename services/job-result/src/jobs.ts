import { checkEdit, invalid, isJobId, limits, MusterError, noMatch, quote, toRunStatus } from "@muster/protocol";
import {
  type Call,
  type ChangeLog,
  checkCursor,
  expectCaller,
  type Handlers,
  type Logger,
  type Wakeups,
} from "@muster/runtime";
import { toEventMessage } from "./events.ts";
import { stateOf, toJobMessage } from "./job-message.ts";
import type { JobStore } from "./job-store.ts";
import { describeJob } from "./new-job.ts";
import type { Vault } from "./vault.ts";

const defaultPageSize = 50;
/** How many jobs one filtered call looks at, so that a rare filter costs no more than a common one. */
const filterScanSize = 1000;

export function jobHandlers(
  store: JobStore,
  vault: Vault,
  wakeups: Wakeups,
  changeLog: ChangeLog,
  log: Logger,
): Omit<Handlers<"JobResultService">, "Relay"> {
  return {
    async CreateJob(request, { caller }) {
      const { target, invocation, members } = request;
      if (invocation === null) throw invalid("a job needs an invocation");
      const job = describeJob(request, invocation, expectCaller(caller, "token"), vault);
      const outcome = await store.create(job, target, invocation, members);
      if (outcome === "empty") throw noMatch(target);
      if (outcome === "created") {
        log.info(
          { job: job.id, function: job.function, members: members.length, token: job.publisher },
          "stored a job",
        );
      }
      return { jobId: job.id };
    },

    async GetJob({ jobId }, call) {
      const { job, invocation } = await store.get(checked(jobId), readerOf(call));
      return { job: toJobMessage(job, readerOf(call)), invocation };
    },

    async ListJobs(request, call) {
      const size = Math.min(request.pageSize || defaultPageSize, limits.pageSize);
      const state = request.state === "JOB_STATE_UNSPECIFIED" ? undefined : request.state;
      const count = state || request.function || request.publisher ? filterScanSize : size;
      const scanned = await store.list(Number(checkedPageToken(request.pageToken)) || undefined, count);
      const jobs = scanned
        .filter((job) => (state ?? stateOf(job)) === stateOf(job))
        .filter(
          (job) => ["", job.function].includes(request.function) && ["", job.publisher].includes(request.publisher),
        )
        .slice(0, size);
      const last = jobs.length === size ? jobs.at(-1) : scanned[count - 1];
      return { jobs: jobs.map((job) => toJobMessage(job, readerOf(call))), nextPageToken: String(last?.number ?? "") };
    },

    async ListRuns({ jobId, pageToken }) {
      const { runs, cursor } = await store.listRuns(checked(jobId), checkedPageToken(pageToken) || "0");
      return {
        runs: runs.map(({ id, uid, status }) => ({ agent: id, uid, status: toRunStatus(status) })),
        nextPageToken: cursor === "0" ? "" : cursor,
      };
    },

    async *WatchJob({ jobId, cursor: from, snapshot }, call) {
      checkCursor(from);
      const news = wakeups.subscribe(checked(jobId), call.signal);
      // The next page is read only once the last has been taken, so a watcher that stalls holds one page.
      for (let cursor = from || "0-0", first = true; ; first = false) {
        const page = await store.readEvents(jobId, cursor, readerOf(call));
        const last = !page.more && (snapshot || page.job.finishedAt !== undefined);
        const job = first || last ? toJobMessage(page.job, readerOf(call)) : null;
        if (job || page.events.length > 0) yield { job, events: page.events.map(toEventMessage) };
        if (last) return;
        if (!page.more) await news.wait(call.signal);
        cursor = page.cursor;
      }
    },

    async *WatchJobChanges({ cursor: from }, call) {
      for await (const { entries, ...position } of changeLog.follow(from, call.signal)) {
        const changes = entries.flatMap(({ cursor, fields: { kind, state } }) =>
          state ? { cursor, kind, job: toJobMessage(JSON.parse(state), readerOf(call)) } : [],
        );
        yield { changes, ...position };
      }
    },

    async LabelJob({ jobId, setLabels, removeLabels, setAnnotations, removeAnnotations }) {
      const labels = { set: setLabels, remove: removeLabels };
      const annotations = { set: setAnnotations, remove: removeAnnotations };
      checkEdit("label", labels);
      checkEdit("annotation", annotations);
      await store.edit(checked(jobId), { labels, annotations });
      return {};
    },

    async ListOpenGrants() {
      return { grantIds: await store.openGrants() };
    },

    async CancelJob({ jobId }, call) {
      const job = await store.cancel(checked(jobId));
      log.info({ job: jobId, token: expectCaller(call.caller, "token").name }, "cancelled a job");
      return { job: toJobMessage(job, readerOf(call)) };
    },
  };
}

function readerOf({ caller }: Call): string {
  return expectCaller(caller, "token").uid;
}

function checked(jobId: string): string {
  if (!isJobId(jobId)) throw new MusterError("NOT_FOUND", `there is no job ${quote(jobId)}: an id is 20 hex digits`);
  return jobId;
}

function checkedPageToken(token: string): string {
  if (!/^\d{0,14}$/.test(token)) throw invalid(`${quote(token)} is not a page token from this list`);
  return token;
}
