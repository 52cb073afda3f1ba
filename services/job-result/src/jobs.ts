import { checkEdit, type JobInit } from "@muster/protocol";
import { type Call, expectCaller, type Handlers } from "@muster/runtime";
import { createAndWatchJob, createJob } from "./create-job.ts";
import type { Dependencies } from "./dependencies.ts";
import { resolveJobId } from "./job-ids.ts";
import { readableCall } from "./readable-call.ts";
import type { StoredJob } from "./stored.ts";
import { JobVisibility } from "./visibility.ts";
import { watchJob } from "./watch-job.ts";

/** The RPCs that are about one job. */
export function jobHandlers(deps: Dependencies) {
  const { store, upgrade, changeLog, log } = deps;

  /** Changes a job that lies wholly within the caller's scope. */
  async function control(
    jobId: string,
    call: Call,
    done: string,
    change: (id: string) => Promise<StoredJob>,
  ): Promise<{ job: JobInit }> {
    const visibility = new JobVisibility(call, deps);
    const id = await resolveJobId(jobId, call, deps);
    await visibility.requireWholeInScope(id);
    const job = await change(id);
    log.info({ job: id, token: expectCaller(call.caller, "token").name }, done);
    return { job: visibility.toMessage(job) };
  }

  return {
    CreateJob: (job, call) => createJob({ job }, call, deps),

    RunJob: (request, call) => createAndWatchJob(request, call, deps),

    async GetJob({ jobId, whole: mustBeInScope }, call) {
      const visibility = new JobVisibility(call, deps);
      const id = await resolveJobId(jobId, call, deps);
      if (mustBeInScope) await visibility.requireWholeInScope(id);
      const stored = await store.get(id);
      const job = visibility.toMessage(await visibility.view(stored.job));
      const { whole, shown, withheld } = readableCall(stored, visibility.reader);
      const { target, policy, title, labels, annotations, parent } = job;
      const spec = { target, invocation: shown, policy, title, labels, annotations, parent };
      return { job, invocation: whole, spec, withheldArguments: withheld };
    },

    WatchJob: (request, call) => watchJob(request, call, deps),

    async *WatchJobChanges({ cursor: from }, call) {
      const visibility = new JobVisibility(call, deps);
      for await (const { entries, ...position } of changeLog.follow(from, call.signal)) {
        const logged = entries.filter(({ fields }) => fields.state);
        const jobs = await visibility.views(logged.map(({ fields }) => JSON.parse(fields.state ?? "")));
        const changes = logged.flatMap(({ cursor, fields: { kind } }, i) =>
          jobs[i] ? { cursor, kind, job: visibility.toMessage(jobs[i]) } : [],
        );
        yield { changes, ...position };
      }
    },

    async LabelJob({ jobId, setLabels, removeLabels, setAnnotations, removeAnnotations }, call) {
      const labels = { set: setLabels, remove: removeLabels };
      const annotations = { set: setAnnotations, remove: removeAnnotations };
      checkEdit("label", labels);
      checkEdit("annotation", annotations);
      const id = await resolveJobId(jobId, call, deps);
      await new JobVisibility(call, deps).requireWholeInScope(id);
      return { changed: await store.edit(id, { labels, annotations }), jobId: id };
    },

    ListOpenGrants: async () => ({ grantIds: await store.openGrants() }),

    CancelJob: ({ jobId }, call) => control(jobId, call, "cancelled a job", (id) => store.cancel(id)),

    PauseJob: ({ jobId }, call) =>
      control(jobId, call, "paused a rollout", async (id) => {
        await upgrade.begin("pausing a rollout");
        return store.setPaused(id, true);
      }),

    ResumeJob: ({ jobId }, call) => control(jobId, call, "resumed a rollout", (id) => store.setPaused(id, false)),
  } satisfies Partial<Handlers<"JobResultService">>;
}
