import { sleep } from "@muster/base";
import type { Report } from "@muster/runbook";
import type { Dependencies } from "../dependencies.ts";
import type { Claim, Driver } from "../work/worker.ts";
import { expireIfDue } from "./lifecycle.ts";
import { type Advance, LoadedExecution } from "./loaded-execution.ts";
import { StepJob } from "./step-job.ts";
import { writeExecution } from "./write.ts";

/** An execution with no job open, and nothing to do for this long, is put down. */
const idleMs = 5000;

/** The longest that a result waits for others of its job, so that their members' next step is one job. */
const longestGatherMs = 250;

/** Takes each execution through its life: it expires a request, runs the steps, and in the end deletes the execution. */
export function executionDriver(deps: Dependencies): Driver {
  const { executions, clock, config } = deps;
  return {
    async drive(id, claim) {
      for (;;) {
        const head = await executions.read(id);
        if (head === undefined) return undefined;
        const { record } = head;
        if (record.ended !== undefined) {
          if (clock.now < record.ended + config.retentionMs) return record.ended + config.retentionMs;
          await executions.delete(head);
        } else if (record.state === "awaiting_approval") {
          const next = expireIfDue(record, clock);
          if (next === record) return record.approval?.deadline;
          await writeExecution(deps, head, { record: next, isByDriver: true });
        } else {
          const execution = await LoadedExecution.load(deps, id);
          const wakeAt = await runSteps(deps, execution, claim);
          if (execution.isUnderWay) return wakeAt;
        }
      }
    },
  };
}

/** Returns once the execution has ended, or has nothing to do until the time that is returned. */
async function runSteps(deps: Dependencies, execution: LoadedExecution, { signal, changed }: Claim) {
  const { engine } = execution;
  const jobs = new Map<string, StepJob>();
  const reports: Report[] = [];
  const failures: unknown[] = [];
  const andWake =
    <Item>(list: Item[]) =>
    (item: Item): void => {
      list.push(item);
      changed.notify();
    };
  let awaited = 0;

  /** Follows just the jobs that are open. */
  function syncJobs(areFresh: boolean): void {
    const open = engine.openJobsOf(execution.progress);
    awaited = [...open.values()].reduce((sum, { members }) => sum + members.length, 0);
    for (const [request, job] of jobs) if (!open.has(request) && jobs.delete(request)) job.stop();
    for (const [request, intent] of open) {
      if (jobs.has(request)) continue;
      const job = new StepJob(deps, execution, intent, andWake(reports));
      jobs.set(request, job);
      job.run(areFresh).catch(andWake(failures));
    }
  }
  const stopJobs = (): void => jobs.forEach((job) => void job.stop());

  async function decide(): Promise<Advance> {
    if (failures.length > 0) throw failures[0];
    const { cancel, resumeDue } = execution.record;
    // This comes first, since a cancellation ends a member whose step is lost, and that run must be stopped too.
    const doomed = [...jobs.values()].filter(({ job }) => cancel === "stop" || (cancel && !job.undo));
    await Promise.all(doomed.map((job) => job.cancel()));
    const taken = resumeDue ? [] : [...reports];
    const advance = await execution.advance(taken, true);
    if (advance !== "stale") reports.splice(0, taken.length);
    return advance;
  }

  signal.addEventListener("abort", stopJobs);
  try {
    syncJobs(false);
    for (;;) {
      signal.throwIfAborted();
      const advance = await decide();
      if (!execution.isUnderWay) return undefined;
      syncJobs(advance === "changed");
      if (advance === "unchanged") {
        const { now } = deps.clock;
        const wakeAt = engine.nextWake(execution.progress, execution.decidedAt);
        if (jobs.size === 0 && (wakeAt === undefined || wakeAt - now > idleMs)) return wakeAt;
        // A timer counts milliseconds in 31 bits.
        await changed.wait(signal, wakeAt && Math.min(wakeAt - now, idleMs));
      }
      if (reports.length > 0 && reports.length < awaited) await sleep(Math.min(awaited / 2, longestGatherMs), signal);
      if (advance === "unchanged") {
        await execution.refresh();
        syncJobs(false);
      }
      if (!execution.isUnderWay) return undefined;
    }
  } finally {
    signal.removeEventListener("abort", stopJobs);
    stopJobs();
  }
}
