import { type RunningService, type ServiceConfig, type ServiceScope, startService } from "@muster/runtime";
import type { Contents } from "./contents.ts";
import { FileStore, storeFormat } from "./file-store.ts";
import { FolderContents } from "./folder-contents.ts";
import { fileHandlers } from "./handlers.ts";
import { ModuleStore } from "./module-store.ts";
import { moduleHandlers } from "./modules.ts";
import { RecordingStore } from "./recording-store.ts";
import { recordingHandlers } from "./recordings.ts";
import { ReleaseStore } from "./release-store.ts";
import { releaseHandlers } from "./releases.ts";
import { segmentHandlers } from "./segments.ts";

export function startFile(config: ServiceConfig): Promise<RunningService> {
  return startService("file", config, async (scope) => {
    const redis = await scope.redis(storeFormat);
    const folder = new FolderContents(scope.dir);
    const contents = config.s3Url ? await openS3(config.s3Url, folder, scope) : folder;
    const files = new FileStore(redis);
    for (const store of [folder.shared, folder.output]) {
      scope.every(600_000, "drop abandoned uploads", () => store.dropOldFragments());
    }
    const recordings = new RecordingStore(redis);
    scope.every(10_000, "delete old recordings", () => recordings.expire((id) => contents.removeRecording(id)));
    const { CheckFetch, HoldContents, ReleaseHold, ...handlers } = fileHandlers(contents, files, config, scope.log);
    return {
      authority: scope.channel("context").stub("ContextService"),
      apis: {
        FileService: {
          ...handlers,
          ...moduleHandlers(new ModuleStore(redis), files, contents.shared, scope.log),
        },
        ReleaseService: releaseHandlers(new ReleaseStore(redis), files, contents.shared, config.packageDir, scope.log),
        GrantService: { CheckFetch },
        HoldService: { HoldContents, ReleaseHold },
        SegmentService: segmentHandlers(contents.output),
        RecordingService: recordingHandlers(contents, recordings),
      },
    };
  });
}

async function openS3(url: string, spool: FolderContents, scope: ServiceScope): Promise<Contents> {
  const contents = new (await import("./s3-contents.ts")).S3Contents(url, spool);
  scope.onClose(() => contents.close());
  await contents.check();
  let isWell = true;
  scope.needs("s3", () => isWell);
  scope.every(10_000, "check S3", async () => {
    isWell = await contents.check().then(
      () => true,
      () => false,
    );
  });
  return contents;
}
