import type { ChangeLog, Logger, Wakeups } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import type { EventReader } from "./event-reader.ts";
import type { JobIndex } from "./job-index.ts";
import type { JobStore } from "./job-store.ts";
import type { PayloadCipher } from "./payload-cipher.ts";
import type { Relays } from "./relay.ts";
import type { StoreUpgrade } from "./store-upgrade.ts";

/** What the service's handlers share. */
export interface Dependencies {
  readonly store: JobStore;
  readonly index: JobIndex;
  readonly events: EventReader;
  readonly relays: Relays;
  readonly upgrade: StoreUpgrade;
  readonly cipher: PayloadCipher;
  readonly wakeups: Wakeups;
  readonly changeLog: ChangeLog;
  readonly context: Stub<"ContextService">;
  readonly log: Logger;
}
