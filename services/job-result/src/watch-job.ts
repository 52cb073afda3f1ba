import {
  apiLevel,
  checkStatus,
  fromRunStatus,
  invalid,
  statusWords,
  type WatchJobRequest,
  type WatchJobResponseInit,
} from "@muster/protocol";
import { type Call, checkCursor, type Subscription } from "@muster/runtime";
import type { Dependencies } from "./dependencies.ts";
import { toEventMessage } from "./events.ts";
import { resolveJobId } from "./job-ids.ts";
import type { JobStore } from "./job-store.ts";
import type { StoredJob } from "./stored.ts";
import { JobVisibility } from "./visibility.ts";

/** What a caller has who stores a job and then watches it. It subscribed before it stored the job. */
interface Storing {
  readonly subscription: Subscription;
  readonly created: StoredJob | undefined;
}

export async function* watchJob(
  request: WatchJobRequest,
  call: Call,
  deps: Dependencies,
  storing?: Storing,
): AsyncGenerator<WatchJobResponseInit> {
  const { snapshot, member } = request;
  checkCursor(request.cursor);
  const visibility = new JobVisibility(call, deps);
  const id = await resolveJobId(request.jobId, call, deps);
  const subscription = storing?.subscription ?? deps.wakeups.subscribe(id, call.signal);
  const withStatus = await membersWithStatus(deps.store, id, request);
  let cursor = request.cursor || "0-0";
  let sent = storing?.created && hasNoEvents(storing.created) ? storing.created : undefined;
  if (sent) {
    yield { job: visibility.toMessage(sent), apiLevel };
    await subscription.wait(call.signal);
  }
  for (;;) {
    for await (const page of deps.events.pages(id, cursor, visibility.reader, { signal: call.signal })) {
      const isLast = !page.more && (snapshot || page.job.finishedAt !== undefined);
      const hasNews = sent === undefined || isLast || sent.paused !== page.job.paused;
      const job = hasNews ? visibility.toMessage(await visibility.view(page.job)) : null;
      const seen = await visibility.membersIn(page.job);
      const events = page.events.filter(
        ({ event: { agent, uid = "" } }) =>
          (seen?.has(uid) ?? true) && (withStatus?.has(agent) ?? true) && ["", agent].includes(member),
      );
      if (job || events.length > 0) yield { job, events: events.map(toEventMessage), apiLevel };
      if (isLast) return;
      [cursor, sent] = [page.cursor, page.job];
    }
    await subscription.wait(call.signal);
  }
}

/** The only events of a job that has just been created are results. */
function hasNoEvents({ counts: { queued, held, sent }, total }: StoredJob): boolean {
  return queued + held + sent === total;
}

/** The ids of the members whose runs have one of the request's statuses. Undefined if it names none. */
async function membersWithStatus(
  store: JobStore,
  id: string,
  { statuses, snapshot }: WatchJobRequest,
): Promise<ReadonlySet<string> | undefined> {
  if (statuses.length === 0) return undefined;
  if (!snapshot) throw invalid("statuses needs snapshot, since a run's status changes while it is watched");
  const wanted = statuses.map((status) => checkStatus(fromRunStatus(status), statusWords));
  return new Set((await store.allRuns(id)).filter(({ status }) => wanted.includes(status)).map((run) => run.id));
}
