import { join } from "node:path";
import { DataKey, type RunningService, readDataKey, type ServiceConfig, startService, Wakeups } from "@muster/runtime";
import type { Dependencies } from "./dependencies.ts";
import { controlHandlers } from "./executions/control-handlers.ts";
import { executionDriver } from "./executions/driver.ts";
import { ExecutionStore } from "./executions/execution-store.ts";
import { readHandlers } from "./executions/read-handlers.ts";
import { Holds } from "./holds.ts";
import { observe } from "./metrics.ts";
import { digestDriver, presenceDriver } from "./notifications/digests.ts";
import { notificationHandlers } from "./notifications/handlers.ts";
import { NotificationStore } from "./notifications/notification-store.ts";
import { Sender } from "./notifications/sender.ts";
import { connectPeers } from "./peers.ts";
import { runbookHandlers } from "./runbooks/handlers.ts";
import { RunbookStore } from "./runbooks/runbook-store.ts";
import { scheduleDriver } from "./schedules/driver.ts";
import { scheduleHandlers } from "./schedules/handlers.ts";
import { ownerDriver } from "./schedules/owners.ts";
import { ScheduleStore } from "./schedules/schedule-store.ts";
import { storeFormat, WorkStore } from "./work/work-store.ts";
import { Worker } from "./work/worker.ts";

export function startAutomation(config: ServiceConfig): Promise<RunningService> {
  return startService("automation", config, async (scope) => {
    const { log } = scope;
    const key = new DataKey(readDataKey(join(scope.dir, "data.key")));
    const redis = await scope.redis(storeFormat);
    const wakeups = await Wakeups.listen(redis);
    const peers = connectPeers(scope);
    const work = new WorkStore(redis);
    // This sets the clock.
    await work.claim([], {});
    const notifications = new NotificationStore(redis, key);
    const deps: Dependencies = {
      runbooks: new RunbookStore(redis),
      executions: new ExecutionStore(redis, key),
      schedules: new ScheduleStore(redis, key),
      notifications,
      holds: new Holds(peers, work),
      peers,
      key,
      clock: work.clock,
      wakeups,
      config,
      observer: config.metrics && observe(config.metrics, work, notifications),
      log,
    };
    const sender = new Sender(deps);
    const drivers = {
      execution: executionDriver(deps),
      schedule: scheduleDriver(deps),
      owner: ownerDriver(deps),
      notification: sender,
      digest: digestDriver(deps),
      presence: presenceDriver(deps),
      hold: deps.holds,
    };
    scope.background((signal) => new Worker(work, wakeups, drivers, log).run(signal));

    return {
      authority: peers.context,
      apis: {
        AutomationService: {
          ...runbookHandlers(deps),
          ...readHandlers(deps),
          ...controlHandlers(deps),
          ...scheduleHandlers(deps),
          ...notificationHandlers(deps, sender),
        },
      },
    };
  });
}
