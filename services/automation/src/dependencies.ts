import type { DataKey, Logger, ServiceConfig, Wakeups } from "@muster/runtime";
import type { ExecutionStore } from "./executions/execution-store.ts";
import type { Holds } from "./holds.ts";
import type { Observer } from "./metrics.ts";
import type { NotificationStore } from "./notifications/notification-store.ts";
import type { Peers } from "./peers.ts";
import type { RunbookStore } from "./runbooks/runbook-store.ts";
import type { ScheduleStore } from "./schedules/schedule-store.ts";
import type { Clock } from "./work/clock.ts";

/** What the service's handlers and drivers share. */
export interface Dependencies {
  readonly runbooks: RunbookStore;
  readonly executions: ExecutionStore;
  readonly schedules: ScheduleStore;
  readonly notifications: NotificationStore;
  readonly holds: Holds;
  readonly peers: Peers;
  readonly key: DataKey;
  readonly clock: Clock;
  readonly wakeups: Wakeups;
  readonly config: Pick<ServiceConfig, "approvalTtlMs" | "retentionMs">;
  readonly observer: Observer | undefined;
  readonly log: Logger;
}
