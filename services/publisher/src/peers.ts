import type { Stub } from "@muster/transport";

/** The services that publishing a job calls. */
export interface Peers {
  readonly context: Stub<"ContextService">;
  readonly file: Stub<"FileService">;
  readonly jobs: Stub<"JobResultService">;
  readonly jobStore: Stub<"JobStoreService">;
}
