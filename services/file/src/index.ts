import { join } from "node:path";
import { type RunningService, type ServiceConfig, startService } from "@muster/runtime";
import { FolderContents } from "./folder-contents.ts";
import { GrantStore, storeFormat } from "./grant-store.ts";
import { fileHandlers } from "./handlers.ts";

export function startFile(config: ServiceConfig): Promise<RunningService> {
  return startService("file", config, async (scope) => {
    const redis = await scope.redis(storeFormat);
    const contents = await FolderContents.open(join(scope.dir, "contents"));
    scope.every(3_600_000, "drop abandoned uploads", () => contents.dropAbandonedUploads());
    return {
      authenticate: scope.channel("context").stub("ContextService").Authenticate,
      healthy: () => redis.ready,
      apis: { FileService: fileHandlers(contents, new GrantStore(redis), config.retentionMs, scope.log) },
    };
  });
}
