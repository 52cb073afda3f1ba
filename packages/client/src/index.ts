import { notOptions as _, guarded } from "@muster/protocol";
import * as members from "./members.ts";
import * as mesh from "./mesh.ts";
import * as settings from "./settings.ts";

export type { Json, JsonObject } from "@muster/base";
export {
  type ErrorCode,
  type ErrorDetails,
  type ErrorReason,
  type Module,
  MusterError,
  type Reason,
  type ResultStatus,
  type TunnelReason,
  type TunnelSignal,
} from "@muster/protocol";
export type { AuditEntry, AuditOptions } from "./audit.ts";
export type { Execution, ExecutionPlan, PlannedAction, StepState } from "./automation/execution.ts";
export type { ExecutionEvent, ExecutionHandle, StepResult } from "./automation/execution-handle.ts";
export type { ExecutionDetails, ExecutionFilter } from "./automation/executions.ts";
export type { Notification, NotificationOptions } from "./automation/notifications.ts";
export type { Runbook, RunbookCallOptions, RunbookOptions } from "./automation/runbooks.ts";
export type { Overlap, Schedule, Slot, TimingOptions } from "./automation/schedule.ts";
export type { ScheduledJob, ScheduleOptions } from "./automation/schedules.ts";
export type { Change, ChangePage, FollowOptions } from "./changes.ts";
export type { ContextOptions } from "./contexts.ts";
export type { PairChanges, TimeSpan } from "./fields.ts";
export type { PullOptions, PushOptions } from "./files.ts";
export type { FunctionSignature, FunctionSummary, Parameter } from "./functions.ts";
export type { Group } from "./groups.ts";
export type { Health } from "./health.ts";
export type { JobCall } from "./job-call.ts";
export type { JobEvent, Result, Task } from "./job-events.ts";
export type { JobHandle, WatchFilter } from "./job-handle.ts";
export type { HistoryFilter, HistoryRun } from "./job-listings.ts";
export type { FoldedResults, PlayTask, ResultGroup, RunOutline, SliceOptions } from "./job-views.ts";
export type { Job, JobCounts, JobFilter, RunState } from "./jobs.ts";
export type { CountOptions, FactCount, FactCounts, MemberList, MemberOptions } from "./member-queries.ts";
export type { ContextFailure, Member, MemberLine } from "./members.ts";
export type { Mesh } from "./mesh.ts";
export type { PageOptions } from "./paging.ts";
export type { PlayOptions, PlayReport, StepOptions } from "./plays.ts";
export type { Governor } from "./publish.ts";
export type {
  InstallLine,
  InstallLineOptions,
  InstallOptions,
  Release,
  ReleaseList,
  UpgradeOptions,
} from "./releases.ts";
export type { Amount, RolloutOptions } from "./rollout-options.ts";
export type { RunOptions } from "./run-options.ts";
export type { UnknownKey } from "./selection.ts";
export type { Session } from "./sessions.ts";
export type { ConnectOptions } from "./settings.ts";
export type { ApiTokenOptions, Identity, JoinTokenOptions, Role, Token } from "./tokens.ts";
export type { Forward } from "./tunnels/forward.ts";
export type { LiveEvent, LiveResult } from "./tunnels/live.ts";
export type { Tunnel } from "./tunnels/tunnel.ts";
export type { TunnelEnding, TunnelInfo } from "./tunnels/tunnel-info.ts";
export type {
  ForwardOptions,
  LiveOptions,
  PortOptions,
  ProcessOptions,
  TunnelCommand,
  TunnelFilter,
} from "./tunnels/tunnels.ts";

/** Finds a mesh's address and credentials as the `muster` command does. The connection opens with the first call. */
export const connect = guarded(mesh.connect, [settings.connectOptions]);
export const findSettings = guarded(settings.findSettings, [settings.connectOptions, _]);
export const lineOf = guarded(members.lineOf, [_]);
