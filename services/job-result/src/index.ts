import { join } from "node:path";
import {
  ChangeLog,
  changeLogLimit,
  limitLogSize,
  type RunningService,
  type ServiceConfig,
  startService,
  Wakeups,
} from "@muster/runtime";
import { runObserver } from "@muster/telemetry";
import { JobStore } from "./job-store.ts";
import { jobHandlers } from "./jobs.ts";
import { relayHandler } from "./relay.ts";
import { leastFullPatienceMs, outputLimits, RelayStore } from "./relay-store.ts";
import { storeFormat } from "./stored.ts";
import { Vault } from "./vault.ts";

export function startJobResult(config: ServiceConfig): Promise<RunningService> {
  return startService("job-result", config, async (scope) => {
    const vault = Vault.read(join(scope.dir, "data.key"));
    const redis = await scope.redis(storeFormat);
    const wakeups = await Wakeups.listen(redis);
    const context = scope.channel("context").stub("ContextService");
    const observe = config.metrics && runObserver(config.metrics, "muster");
    const jobs = new JobStore(redis, vault, observe);
    // After the retention time, all that could expire and make room has done so.
    const fullPatienceMs = Math.max(config.retentionMs, leastFullPatienceMs);
    const settings = { graceMs: config.graceMs, fullPatienceMs, limits: outputLimits };
    const relays = new RelayStore(redis, vault, settings, observe);
    limitLogSize(scope, redis, changeLogLimit);
    scope.every(1000, "expire jobs", () => jobs.expire(config));
    config.metrics?.gauge("muster_runs_waiting", "Runs that wait for their turn or their member.", () =>
      jobs.countWaiting(),
    );

    return {
      authority: context,
      apis: {
        JobResultService: {
          ...jobHandlers({
            store: jobs,
            vault,
            wakeups,
            changeLog: new ChangeLog(redis, wakeups),
            context,
            log: scope.log,
          }),
          Relay: relayHandler(relays, wakeups),
        },
      },
    };
  });
}
