import type { ExecutionInit } from "@muster/protocol";
import type { CallDescription } from "./audit-entry.ts";
import type { RulesOf } from "./rpc-rule.ts";

const reader = "viewer with no scope, or a runbook token";
const starter = "operator with no scope, or a runbook token";

/**
 * The automation service's rows of the RPC table. Its handlers keep a runbook token to its runbooks and executions, and
 * anyone but an administrator with no scope to the schedules that they own.
 */
export const automationRules: RulesOf<"AutomationService"> = {
  CheckRunbook: { access: "admin with no scope", audit: "refusals", throttle: "none" },
  AddRunbook: {
    access: "admin with no scope",
    audit: { describe: (_request, { runbook }) => ({ runbook: runbook?.name, version: runbook?.version }) },
    throttle: "none",
  },
  ListRunbooks: { access: reader, audit: "refusals", throttle: "none" },
  GetRunbook: { access: reader, audit: "refusals", throttle: "none" },
  RemoveRunbook: {
    access: "admin with no scope",
    audit: { describe: ({ name }) => ({ runbook: name }) },
    throttle: "none",
  },

  PlanExecution: { access: starter, audit: "refusals", throttle: "none" },
  StartExecution: {
    access: starter,
    audit: {
      // The parameters are taken from the answer, which has no secret.
      describe: ({ call }, { execution }) => ({
        runbook: call?.name,
        version: execution?.version,
        execution: execution?.id,
        parameters: Object.entries(execution?.parameters ?? {})
          .map((pair) => pair.join("="))
          .join(" "),
        limit: call?.limit,
        check: call?.check,
      }),
    },
    throttle: "none",
  },
  ListExecutions: { access: reader, audit: "refusals", throttle: "none" },
  GetExecution: { access: reader, audit: "refusals", throttle: "none" },
  WatchExecution: { access: reader, audit: "refusals", throttle: "none" },
  WatchStep: { access: reader, audit: "refusals", throttle: "none" },
  PauseExecution: { access: starter, audit: { describe: nameExecution }, throttle: "none" },
  ResumeExecution: { access: starter, audit: { describe: nameExecution }, throttle: "none" },
  CancelExecution: {
    access: starter,
    audit: { describe: (request, response) => ({ ...nameExecution(request, response), undo: request.undo }) },
    throttle: "none",
  },
  ResolveStep: {
    access: "operator with no scope",
    audit: {
      describe: (request, response) => ({
        ...nameExecution(request, response),
        status: request.status,
        members: [request.member],
      }),
    },
    throttle: "none",
  },
  ApproveExecution: { access: "operator with no scope", audit: { describe: nameExecution }, throttle: "none" },
  RejectExecution: {
    access: "operator with no scope",
    audit: { describe: (request, response) => ({ ...nameExecution(request, response), reason: request.reason }) },
    throttle: "none",
  },

  AddSchedule: {
    access: "operator",
    audit: {
      describe: ({ spec }) => ({
        schedule: spec?.name,
        function: spec?.job?.invocation?.function,
        target: spec?.job?.target,
        runbook: spec?.runbook?.name,
      }),
    },
    throttle: "none",
  },
  ListSchedules: { access: "viewer", audit: "refusals", throttle: "none" },
  GetSchedule: { access: "viewer", audit: "refusals", throttle: "none" },
  PauseSchedule: { access: "operator", audit: { describe: nameSchedule }, throttle: "none" },
  ResumeSchedule: { access: "operator", audit: { describe: nameSchedule }, throttle: "none" },
  TriggerSchedule: { access: "operator", audit: { describe: nameSchedule }, throttle: "none" },
  AdoptSchedule: { access: "admin with no scope", audit: { describe: nameSchedule }, throttle: "none" },
  RemoveSchedule: { access: "operator", audit: { describe: nameSchedule }, throttle: "none" },
  PreviewSlots: { access: "viewer", audit: "refusals", throttle: "none" },

  AddNotification: {
    access: "admin with no scope",
    // The rest of the URL may be a secret.
    audit: { describe: ({ name, on }, { notification }) => ({ name, on: on.join(), origin: notification?.origin }) },
    throttle: "none",
  },
  ListNotifications: { access: "viewer with no scope", audit: "refusals", throttle: "none" },
  TestNotification: { access: "admin with no scope", audit: { describe: ({ name }) => ({ name }) }, throttle: "none" },
  RemoveNotification: {
    access: "admin with no scope",
    audit: { describe: ({ name }) => ({ name }) },
    throttle: "none",
  },
};

/** The request may have only a prefix of the id. */
function nameExecution(
  { executionId }: { executionId: string },
  { execution }: { execution?: ExecutionInit | null },
): CallDescription {
  return { execution: execution?.id ?? executionId, runbook: execution?.runbook };
}

function nameSchedule({ name }: { name: string }): CallDescription {
  return { schedule: name };
}
