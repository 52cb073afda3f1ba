import { type RunningService, type ServiceConfig, startService } from "@muster/runtime";
import { FileStore, storeFormat } from "./file-store.ts";
import { FolderContents } from "./folder-contents.ts";
import { fileHandlers } from "./handlers.ts";

export function startFile(config: ServiceConfig): Promise<RunningService> {
  return startService("file", config, async (scope) => {
    const redis = await scope.redis(storeFormat);
    const contents = new FolderContents(scope.dir);
    scope.every(600_000, "drop abandoned uploads", () => contents.shared.dropOldFragments());
    return {
      authenticate: scope.channel("context").stub("ContextService").Authenticate,
      healthy: () => redis.ready,
      apis: { FileService: fileHandlers(contents, new FileStore(redis), config, scope.log) },
    };
  });
}
