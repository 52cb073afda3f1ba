import { randomUUID } from "node:crypto";
import { quote } from "@muster/base";
import { checkStatus, type ExecutionInit, fromRunStatus, invalid, limits, MusterError } from "@muster/protocol";
import { type Call, expectCaller, type Handlers, isAdminWithNoScope } from "@muster/runtime";
import type { Dependencies } from "../dependencies.ts";
import type { TokenCaller } from "../peers.ts";
import { loadEngine } from "../runbooks/engine.ts";
import { findExecution } from "./find.ts";
import { approve, cancel, expireIfDue, pause, reject, resume } from "./lifecycle.ts";
import { LoadedExecution } from "./loaded-execution.ts";
import { toExecutionMessage } from "./messages.ts";
import type { ExecutionRecord } from "./record.ts";
import { prepare, requireCall, startExecution } from "./start.ts";
import { writeExecution } from "./write.ts";

const reasonLength = 1000;

export function controlHandlers(deps: Dependencies) {
  const { clock, config } = deps;

  async function control(
    executionId: string,
    { caller: given, signal }: Call,
    change: (record: ExecutionRecord, caller: TokenCaller) => ExecutionRecord,
  ): Promise<{ execution: ExecutionInit }> {
    const caller = expectCaller(given, "token");
    for (;;) {
      signal.throwIfAborted();
      const head = await findExecution(deps, executionId, caller);
      // A request has expired when its time is up, whether or not its driver has seen that yet.
      const record = change(expireIfDue(head.record, clock), caller);
      if (record === head.record || (await writeExecution(deps, head, { record }))) {
        return { execution: toExecutionMessage(record, caller) };
      }
    }
  }

  return {
    async PlanExecution(request, call) {
      const starter = { ...call, caller: expectCaller(call.caller, "token") };
      const { summary, plan, fingerprint } = await prepare(deps, requireCall(request.call), starter);
      return { runbook: summary, plan: (await loadEngine()).describePlan(plan), fingerprint };
    },

    async StartExecution({ call: asked, requestId, fingerprint }, call) {
      if (requestId.length > limits.nameLength) {
        throw invalid(`the request id has ${requestId.length} characters, and the limit is ${limits.nameLength}`);
      }
      const caller = expectCaller(call.caller, "token");
      const options = { requestId: requestId || randomUUID(), fingerprint };
      const record = await startExecution(deps, requireCall(asked), options, { ...call, caller });
      return { execution: toExecutionMessage(record, caller) };
    },

    PauseExecution: ({ executionId }, call) => control(executionId, call, pause),

    ResumeExecution: ({ executionId }, call) =>
      control(executionId, call, (record, caller) => {
        const { state, secrets, starter, id } = record;
        if (state === "failed" && secrets.length > 0 && starter.uid !== caller.uid && !isAdminWithNoScope(caller)) {
          const who = `only ${starter.name}, who gave it, or an administrator may resume it`;
          throw new MusterError("PERMISSION_DENIED", `the execution ${id} has a secret, so ${who}`);
        }
        return resume(record, caller, config.approvalTtlMs, clock);
      }),

    CancelExecution: ({ executionId, undo }, call) =>
      control(executionId, call, (record) => cancel(record, undo, clock)),

    ApproveExecution: ({ executionId }, call) => control(executionId, call, approve),

    async RejectExecution({ executionId, reason }, call) {
      if (reason.length > reasonLength) {
        throw invalid(`the reason has ${reason.length} characters, and the limit is ${reasonLength}`);
      }
      return control(executionId, call, (record, caller) => reject(record, caller, reason, clock));
    },

    async ResolveStep({ executionId, member: memberId, status: given }, call) {
      const caller = expectCaller(call.caller, "token");
      const status = checkStatus(fromRunStatus(given), ["succeeded", "failed"]);
      const execution = await LoadedExecution.load(deps, (await findExecution(deps, executionId, caller)).record.id);
      const { engine, plan } = execution;
      const member = plan.members.findIndex(({ id }) => id === memberId);
      if (member === -1) throw new MusterError("NOT_FOUND", `the execution has no member ${quote(memberId)}`);
      for (;;) {
        const progress = execution.progress.members[member];
        const run = progress?.open && engine.isLost(progress) ? engine.runAt(progress, progress.open) : undefined;
        if (!run?.request) throw new MusterError("FAILED_PRECONDITION", `${memberId} does not wait for a lost step`);
        const result = {
          status,
          reason: status === "failed" ? ("resolved" as const) : undefined,
          resolvedBy: caller.name,
        };
        if ((await execution.advance([{ request: run.request, member, result }], false)) !== "stale") {
          return { execution: toExecutionMessage(execution.record, caller) };
        }
        call.signal.throwIfAborted();
      }
    },
  } satisfies Partial<Handlers<"AutomationService">>;
}
