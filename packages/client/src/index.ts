export {
  type ErrorCode,
  type Json,
  type JsonObject,
  type Module,
  MusterError,
  type ResultStatus,
} from "@muster/protocol";
export type { AuditEntry, AuditOptions } from "./audit.ts";
export type { Change, ChangePage, FollowOptions } from "./changes.ts";
export type { ContextOptions } from "./contexts.ts";
export type { PullOptions, PushOptions } from "./files.ts";
export type { Group } from "./groups.ts";
export type { JobEvent, Result } from "./job-events.ts";
export type { JobHandle } from "./job-handle.ts";
export type { Job, JobCounts, JobFilter, RunState } from "./jobs.ts";
export { lineOf, type Member, type MemberLine } from "./members.ts";
export { connect, type Mesh } from "./mesh.ts";
export type { Governor, PairChanges, RunOptions } from "./publish.ts";
export { type ConnectOptions, findSettings } from "./settings.ts";
export type { ApiTokenOptions, JoinTokenOptions, Role, Token } from "./tokens.ts";
