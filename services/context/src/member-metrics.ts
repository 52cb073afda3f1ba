import type { ServiceConfig } from "@muster/runtime";
import type { Directory, Entry } from "./directory.ts";

export function addMemberMetrics(metrics: ServiceConfig["metrics"], directory: Directory): void {
  const gauge = (name: string, help: string, isCounted: (member: Entry) => unknown): void =>
    metrics?.gauge(name, help, async () => {
      await directory.refresh();
      return directory.everyone().filter(isCounted).length;
    });
  gauge("muster_members", "Members that have an agent.", ({ stored }) => !stored.context);
  gauge("muster_members_online", "Those of them that are connected.", ({ stored }) => stored.lease);
  gauge("muster_contexts", "Members that are contexts.", ({ stored }) => stored.context);
  gauge("muster_contexts_failing", "Those of them whose last opening failed.", (entry) => entry.reachability?.failure);
}
