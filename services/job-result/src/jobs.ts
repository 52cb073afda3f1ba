import { quote } from "@muster/base";
import { checkEdit, invalid, isJobId, limits, MusterError, noMatch, toRunStatus } from "@muster/protocol";
import {
  type Call,
  type ChangeLog,
  checkCursor,
  expectCaller,
  type Handlers,
  type Logger,
  type Wakeups,
} from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { toEventMessage } from "./events.ts";
import { stateOf, toJobMessage } from "./job-message.ts";
import type { JobStore } from "./job-store.ts";
import { describeJob } from "./new-job.ts";
import type { PayloadCipher } from "./payload-cipher.ts";
import { JobVisibility } from "./visibility.ts";

const defaultPageSize = 50;
/** How many jobs one filtered call looks at, so that a rare filter costs no more than a common one. */
const filterScanSize = 1000;
/** The same for a token with a scope, for which each job's runs are read. */
const scopeScanSize = 100;

interface Dependencies {
  readonly store: JobStore;
  readonly cipher: PayloadCipher;
  readonly wakeups: Wakeups;
  readonly changeLog: ChangeLog;
  readonly context: Stub<"ContextService">;
  readonly log: Logger;
}

export function jobHandlers({
  store,
  cipher,
  wakeups,
  changeLog,
  context,
  log,
}: Dependencies): Omit<Handlers<"JobResultService">, "Relay"> {
  const visibilityOf = (call: Call): JobVisibility => new JobVisibility(call, store, context);

  const handlers: ReturnType<typeof jobHandlers> = {
    // Only a publisher of the first release calls this.
    async *RunJob({ job }, call) {
      if (job === null) throw invalid("there is no job in the request");
      const { jobId = "" } = await handlers.CreateJob(job, call);
      yield* handlers.WatchJob({ jobId, cursor: "", snapshot: false, member: "", statuses: [] }, call);
    },

    async CreateJob(request, { caller, traceparent }) {
      const { target, invocation, members } = request;
      if (invocation === null) throw invalid("a job needs an invocation");
      const job = { ...describeJob(request, invocation, expectCaller(caller, "token"), cipher), traceparent };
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

    async GetJob({ jobId, whole }, call) {
      const visibility = visibilityOf(call);
      if (whole) await visibility.requireWholeInScope(checked(jobId));
      const { job, invocation } = await store.get(checked(jobId), visibility.reader);
      return { job: toJobMessage(await visibility.view(job), visibility.reader), invocation };
    },

    async ListJobs(request, call) {
      const visibility = visibilityOf(call);
      const size = Math.min(request.pageSize || defaultPageSize, limits.pageSize);
      const state = request.state === "JOB_STATE_UNSPECIFIED" ? undefined : request.state;
      const count = visibility.hasScope
        ? scopeScanSize
        : state || request.function || request.publisher
          ? filterScanSize
          : size;
      const scanned = await store.list(Number(checkedPageToken(request.pageToken)) || undefined, count);
      const jobs = (await visibility.views(scanned))
        .flatMap((job) => job ?? [])
        .filter((job) => (state ?? stateOf(job)) === stateOf(job))
        .filter(
          (job) => ["", job.function].includes(request.function) && ["", job.publisher].includes(request.publisher),
        )
        .slice(0, size);
      const last = jobs.length === size ? jobs.at(-1) : scanned[count - 1];
      return {
        jobs: jobs.map((job) => toJobMessage(job, visibility.reader)),
        nextPageToken: String(last?.number ?? ""),
      };
    },

    async ListRuns({ jobId, pageToken }, call) {
      const visibility = visibilityOf(call);
      const { runs, cursor } = await store.listRuns(checked(jobId), checkedPageToken(pageToken) || "0");
      const seen = visibility.hasScope
        ? await visibility.membersIn(await visibility.view((await store.get(jobId, "")).job))
        : undefined;
      return {
        runs: runs
          .filter(({ uid }) => seen?.has(uid) ?? true)
          .map(({ id, uid, status }) => ({ agent: id, uid, status: toRunStatus(status) })),
        nextPageToken: cursor === "0" ? "" : cursor,
      };
    },

    async *WatchJob({ jobId, cursor: from, snapshot }, call) {
      checkCursor(from);
      const visibility = visibilityOf(call);
      const subscription = wakeups.subscribe(checked(jobId), call.signal);
      // The next page is read only once the last has been taken, so a watcher that stalls holds one page.
      for (let cursor = from || "0-0", first = true; ; first = false) {
        const page = await store.readEvents(jobId, cursor, visibility.reader);
        const last = !page.more && (snapshot || page.job.finishedAt !== undefined);
        const job = first || last ? toJobMessage(await visibility.view(page.job), visibility.reader) : null;
        const seen = await visibility.membersIn(page.job);
        const events = page.events.filter(({ event }) => seen?.has(event.uid ?? "") ?? true);
        if (job || events.length > 0) yield { job, events: events.map(toEventMessage) };
        if (last) return;
        if (!page.more) await subscription.wait(call.signal);
        cursor = page.cursor;
      }
    },

    async *WatchJobChanges({ cursor: from }, call) {
      const visibility = visibilityOf(call);
      for await (const { entries, ...position } of changeLog.follow(from, call.signal)) {
        const logged = entries.filter(({ fields }) => fields.state);
        const jobs = await visibility.views(logged.map(({ fields }) => JSON.parse(fields.state ?? "")));
        const changes = logged.flatMap(({ cursor, fields: { kind } }, i) =>
          jobs[i] ? { cursor, kind, job: toJobMessage(jobs[i], visibility.reader) } : [],
        );
        yield { changes, ...position };
      }
    },

    async LabelJob({ jobId, setLabels, removeLabels, setAnnotations, removeAnnotations }, call) {
      const labels = { set: setLabels, remove: removeLabels };
      const annotations = { set: setAnnotations, remove: removeAnnotations };
      checkEdit("label", labels);
      checkEdit("annotation", annotations);
      await visibilityOf(call).requireWholeInScope(checked(jobId));
      return { changed: await store.edit(jobId, { labels, annotations }) };
    },

    async ListOpenGrants() {
      return { grantIds: await store.openGrants() };
    },

    async CancelJob({ jobId }, call) {
      const visibility = visibilityOf(call);
      await visibility.requireWholeInScope(checked(jobId));
      const job = await store.cancel(jobId);
      log.info({ job: jobId, token: expectCaller(call.caller, "token").name }, "cancelled a job");
      return { job: toJobMessage(job, visibility.reader) };
    },
  };
  return handlers;
}

function checked(jobId: string): string {
  if (!isJobId(jobId)) throw new MusterError("NOT_FOUND", `there is no job ${quote(jobId)}: an id is 20 hex digits`);
  return jobId;
}

function checkedPageToken(token: string): string {
  if (!/^\d{0,14}$/.test(token)) throw invalid(`${quote(token)} is not a page token from this list`);
  return token;
}
