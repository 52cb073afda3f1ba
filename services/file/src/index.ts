import { type RunningService, type ServiceConfig, startService } from "@muster/runtime";
import { FileStore, storeFormat } from "./file-store.ts";
import { FolderContents } from "./folder-contents.ts";
import { fileHandlers } from "./handlers.ts";
import { ModuleStore } from "./module-store.ts";
import { moduleHandlers } from "./modules.ts";

export function startFile(config: ServiceConfig): Promise<RunningService> {
  return startService("file", config, async (scope) => {
    const redis = await scope.redis(storeFormat);
    const contents = new FolderContents(scope.dir);
    const files = new FileStore(redis);
    scope.every(600_000, "drop abandoned uploads", () => contents.shared.dropOldFragments());
    return {
      authenticate: scope.channel("context").stub("ContextService").Authenticate,
      healthy: () => redis.ready,
      apis: {
        FileService: {
          ...fileHandlers(contents, files, config, scope.log),
          ...moduleHandlers(new ModuleStore(redis), files, contents.shared, scope.log),
        },
      },
    };
  });
}
