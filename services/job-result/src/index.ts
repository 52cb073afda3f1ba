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
import { PayloadCipher } from "./payload-cipher.ts";
import { relayHandler } from "./relay.ts";
import { minFullWaitMs, outputLimits, RelayStore } from "./relay-store.ts";
import { storeFormat } from "./stored.ts";

export function startJobResult(config: ServiceConfig): Promise<RunningService> {
  return startService("job-result", config, async (scope) => {
    const cipher = PayloadCipher.read(join(scope.dir, "data.key"));
    const redis = await scope.redis(storeFormat);
    const wakeups = await Wakeups.listen(redis);
    const context = scope.channel("context").stub("ContextService");
    const observe = config.metrics && runObserver(config.metrics, "muster");
    const jobs = new JobStore(redis, cipher, observe);
    // After the retention time, all that could expire and make room has done so.
    const fullWaitMs = Math.max(config.retentionMs, minFullWaitMs);
    const settings = { graceMs: config.graceMs, fullWaitMs, limits: outputLimits };
    const relays = new RelayStore(redis, cipher, settings, observe);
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
            cipher,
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
