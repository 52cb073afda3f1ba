import { join } from "node:path";
import { ChangeLog, type RunningService, type ServiceConfig, startService, Wakeups } from "@muster/runtime";
import { JobStore } from "./job-store.ts";
import { jobHandlers } from "./jobs.ts";
import { relayHandler } from "./relay.ts";
import { outputLimits, RelayStore } from "./relay-store.ts";
import { storeFormat } from "./stored.ts";
import { Vault } from "./vault.ts";

export function startJobResult(config: ServiceConfig): Promise<RunningService> {
  return startService("job-result", config, async (scope) => {
    const vault = Vault.read(join(scope.dir, "data.key"));
    const redis = await scope.redis(storeFormat);
    const wakeups = await Wakeups.listen(redis);
    const jobs = new JobStore(redis, vault);
    const relays = new RelayStore(redis, vault, { graceMs: config.graceMs, limits: outputLimits });
    scope.every(1000, "expire jobs", () => jobs.expire(config));

    return {
      authenticate: scope.channel("context").stub("ContextService").Authenticate,
      healthy: () => redis.ready,
      apis: {
        JobResultService: {
          ...jobHandlers(jobs, vault, wakeups, new ChangeLog(redis, wakeups), scope.log),
          Relay: relayHandler(relays, wakeups),
        },
      },
    };
  });
}
