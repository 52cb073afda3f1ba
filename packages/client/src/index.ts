export {
  type ErrorCode,
  type Json,
  type JsonObject,
  type Module,
  MusterError,
  type ResultStatus,
} from "@muster/protocol";
export type { ContextOptions } from "./contexts.ts";
export type { PullOptions, PushOptions } from "./files.ts";
export type { Group } from "./groups.ts";
export type { JobEvent, Result } from "./job-events.ts";
export type { JobHandle } from "./job-handle.ts";
export type { Job, JobCounts, JobFilter, RunState } from "./jobs.ts";
export type { Member } from "./members.ts";
export { connect, type Mesh } from "./mesh.ts";
export type { RunOptions } from "./publish.ts";
export type { ConnectOptions } from "./settings.ts";
export type { ApiTokenOptions, JoinTokenOptions, Role, Token } from "./tokens.ts";
