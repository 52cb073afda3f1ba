import { join } from "node:path";
import { messageOf } from "@muster/base";
import {
  ChangeLog,
  changeLogLimit,
  limitLogSize,
  type RunningService,
  type ServiceConfig,
  type ServiceScope,
  startService,
  Wakeups,
} from "@muster/runtime";
import { runObserver } from "@muster/telemetry";
import { createAndWatchJob, createJob } from "./create-job.ts";
import type { Dependencies } from "./dependencies.ts";
import { EventReader } from "./event-reader.ts";
import { JobIndex } from "./job-index.ts";
import { JobStore } from "./job-store.ts";
import { jobHandlers } from "./jobs.ts";
import { listingHandlers } from "./listings.ts";
import { OutputMover } from "./output-mover.ts";
import { PayloadCipher } from "./payload-cipher.ts";
import { checkPlayHandler, reportPlayHandler } from "./plays.ts";
import { Relays } from "./relay.ts";
import { minFullWaitMs, outputLimits, RelayStore } from "./relay-store.ts";
import { StoreUpgrade } from "./store-upgrade.ts";
import { oldestStoreFormat, storeFormat } from "./stored.ts";
import { jobViewHandlers } from "./views/handlers.ts";

export function startJobResult(config: ServiceConfig): Promise<RunningService> {
  return startService("job-result", config, async (scope) => {
    const { log } = scope;
    const cipher = PayloadCipher.read(join(scope.dir, "data.key"));
    const redis = await scope.redis(storeFormat, oldestStoreFormat);
    const wakeups = await Wakeups.listen(redis);
    const context = scope.channel("context").stub("ContextService");
    // Jobs run without the file service. Their output then stays in Redis.
    const file = scope.optionalChannel("file").stub("SegmentService");
    const observe = config.metrics && runObserver(config.metrics, "muster");
    const store = new JobStore(redis, cipher, observe);
    const upgrade = new StoreUpgrade(redis, log);
    // After the retention time, all that could expire and make room has done so.
    const fullWaitMs = Math.max(config.retentionMs, minFullWaitMs);
    const settings = { graceMs: config.graceMs, fullWaitMs, limits: outputLimits };
    const relays = new Relays(new RelayStore(redis, cipher, settings, observe), wakeups);
    const [index, events, changeLog] = [
      new JobIndex(redis),
      new EventReader(redis, cipher, file),
      new ChangeLog(redis, wakeups),
    ];
    const deps: Dependencies = { store, index, events, relays, upgrade, cipher, wakeups, changeLog, context, log };

    limitLogSize(scope, redis, changeLogLimit);
    scope.every(1000, "expire jobs", () => store.expire(config));
    scope.every(1000, "index older jobs", (signal) => upgrade.resume(signal));
    keepMoving(scope, new OutputMover(redis, file, upgrade));
    config.metrics?.gauge("muster_runs_waiting", "Runs that wait for their turn or their member.", () =>
      store.countWaiting(),
    );

    return {
      authority: context,
      apis: {
        JobResultService: {
          ...jobHandlers(deps),
          ...listingHandlers(deps),
          ReportPlay: reportPlayHandler(redis, cipher),
          Relay: relays.serve,
        },
        JobViewService: jobViewHandlers(deps),
        JobStoreService: {
          StoreJob: (request, call) => createJob(request, call, deps),
          CheckInstall: async ({ jobId, uid, gatewayUid }) => ({
            underWay: await store.isInstalling(jobId, uid, gatewayUid),
          }),
          CheckPlay: checkPlayHandler(redis),
          StoreAndWatchJob: ({ job }, call) => createAndWatchJob(job, call, deps),
        },
      },
    };
  });
}

function keepMoving(scope: ServiceScope, mover: OutputMover): void {
  let lastProblem: string | undefined;
  scope.every(1000, "move output", async (signal) => {
    try {
      if (await mover.move(signal)) lastProblem = undefined;
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== lastProblem && !signal.aborted) scope.log.warn(`output stays in Redis for now: ${problem}`);
      lastProblem = problem;
    }
  });
  scope.every(1000, "delete the output of expired jobs", (signal) => mover.deleteDiscarded(signal));
  const help = "Finished jobs whose output has yet to move from Redis to the file service.";
  scope.config.metrics?.gauge("muster_jobs_unmoved", help, () => mover.countUnmoved());
}
