import type { Stub } from "@muster/transport";
import type { RecentGrants } from "./grants.ts";

/** The services that publishing a job calls. */
export interface Peers {
  readonly context: Stub<"ContextService">;
  readonly releases: Stub<"ReleaseService">;
  readonly file: Stub<"FileService">;
  readonly grants: RecentGrants;
  readonly jobs: Stub<"JobResultService">;
  readonly jobStore: Stub<"JobStoreService">;
}
