import { quote } from "@muster/base";
import {
  executionStates,
  invalid,
  isFinalState,
  isJobId,
  isRunbookScope,
  limits,
  MusterError,
  wordOfEnum,
} from "@muster/protocol";
import { type Call, expectCaller, type Handlers } from "@muster/runtime";
import type { Dependencies } from "../dependencies.ts";
import { actingFor } from "../peers.ts";
import { loadEngine } from "../runbooks/engine.ts";
import { type Index, noSuchExecution } from "./execution-store.ts";
import { findExecution } from "./find.ts";
import { callerOf } from "./job-of-step.ts";
import { planOf } from "./loaded-execution.ts";
import { toExecutionMessage, toStepUpdates } from "./messages.ts";

const defaultPageSize = 50;
/** The ids in one message of a watch, in characters. */
const messageLength = 1024 * 1024;

export function readHandlers(deps: Dependencies) {
  const { executions, peers, wakeups } = deps;

  /** The plan has no secrets. */
  async function open(executionId: string, call: Call) {
    const reader = expectCaller(call.caller, "token");
    const { id } = (await findExecution(deps, executionId, reader)).record;
    const [engine, page] = await Promise.all([loadEngine(), executions.read(id, {}, true)]);
    if (!page?.plan) throw noSuchExecution(id);
    const { record, plan: stored } = page;
    return { engine, reader, record, source: stored.source, plan: planOf(engine, record, stored, {}) };
  }

  return {
    async ListExecutions({ pageSize, pageToken, runbook, state: asked }, { caller }) {
      const reader = expectCaller(caller, "token");
      if (!/^\d{0,15}$/.test(pageToken)) throw invalid(`${quote(pageToken)} is not the token of a page`);
      const state = asked === "EXECUTION_STATE_UNSPECIFIED" ? undefined : wordOfEnum("EXECUTION_STATE", asked);
      if (state && !executionStates.includes(state)) throw invalid(`${state} is not the state of an execution`);
      let index: Index = state && !isFinalState(state) ? "executions:open" : "executions";
      if (isRunbookScope(reader.scope)) index = `executions:of:${reader.uid}`;
      const { records, next } = await executions.list(
        index,
        pageToken,
        Math.min(pageSize || defaultPageSize, limits.pageSize),
      );
      const chosen = records.filter(
        (record) => ["", record.runbook].includes(runbook) && record.state === (state ?? record.state),
      );
      return { executions: chosen.map((record) => toExecutionMessage(record, reader)), nextPageToken: next };
    },

    async GetExecution({ executionId }, call) {
      const { engine, reader, record, plan, source } = await open(executionId, call);
      return { execution: toExecutionMessage(record, reader), plan: engine.describePlan(plan), source };
    },

    async *WatchExecution({ executionId, cursor, snapshot }, call) {
      if (!/^\d{0,15}$/.test(cursor)) throw invalid(`${quote(cursor)} is not the cursor of an execution`);
      const { reader, record: first, plan } = await open(executionId, call);
      const subscription = wakeups.subscribe(`execution:${first.id}`, call.signal);
      for (let log = Number(cursor); ; ) {
        const page = await executions.read(first.id, { log });
        if (page === undefined) throw noSuchExecution(first.id);
        const { record, hasMore } = page;
        let [updates, length] = [[] as ReturnType<typeof toStepUpdates>, 0];
        for (const update of toStepUpdates(page.changes, record, plan)) {
          // A watcher that resumes from here gets the start of the page again, and the latest update still wins.
          if (length > messageLength) yield { updates: updates.splice(0), cursor: String(log) };
          length = (updates.length === 0 ? 0 : length) + String(update.members).length;
          updates.push(update);
        }
        log = page.cursors.log;
        yield { updates, cursor: String(log), execution: hasMore ? null : toExecutionMessage(record, reader) };
        if (hasMore) continue;
        if (snapshot || isFinalState(record.state)) return;
        await subscription.wait(call.signal);
      }
    },

    async *WatchStep({ executionId, jobId, cursor, snapshot, member }, call) {
      const reader = expectCaller(call.caller, "token");
      const { record } = await findExecution(deps, executionId, reader);
      // A scope that allows no function lets the execution see its own jobs, and no other.
      const scope = { target: "", functions: ["-"], env: [], users: [], runbooks: [] };
      const asExecution = actingFor({ ...call, caller: { ...callerOf(record), scope } });
      if (!isJobId(jobId)) throw new MusterError("NOT_FOUND", `the execution has no job ${quote(jobId)}`);
      await peers.jobs.GetJob({ jobId }, asExecution);
      const options = record.secrets.length > 0 && record.starter.uid !== reader.uid ? actingFor(call) : asExecution;
      for await (const { job, events } of peers.jobs.WatchJob({ jobId, cursor, snapshot, member }, options)) {
        yield { job: job && { ...job, grantId: "", preview: "" }, events };
      }
    },
  } satisfies Partial<Handlers<"AutomationService">>;
}
