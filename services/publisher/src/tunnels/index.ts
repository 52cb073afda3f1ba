import type { ServiceScope } from "@muster/runtime";
import type { Channel } from "@muster/transport";
import { forwardTo } from "../forward.ts";
import type { Relay } from "../relay.ts";
import { agentCalls } from "./agent-calls.ts";
import { callerCalls } from "./caller-calls.ts";
import { Homes } from "./homes.ts";
import type { Publishers } from "./publishers.ts";

export interface TunnelPeers {
  readonly contextService: Channel;
  readonly fileService: Channel;
  readonly publishers: Publishers;
  readonly relay: Relay;
}

/** Starts the publisher's part in tunnels, and returns its handlers. */
export function startTunnels(scope: ServiceScope, { contextService, fileService, publishers, relay }: TunnelPeers) {
  const { log, config } = scope;
  const registry = contextService.stub("TunnelRegistryService");
  const tunnels = contextService.stub("TunnelService");
  const homes = new Homes(registry, log);
  scope.background((signal) => homes.run(signal));
  config.metrics?.gauge("muster_tunnels_open", "Tunnels whose callers this publisher has.", () => homes.size);

  const { invite, ...forAgents } = agentCalls({ registry, relay, homes, publishers });
  const forCallers = callerCalls({
    settings: config.tunnels,
    registry,
    tunnels,
    context: contextService.stub("ContextService"),
    owners: contextService.stub("OwnerService"),
    recordings: fileService.stub("RecordingService"),
    homes,
    publishers,
    invite,
    log,
  });
  return { ...forAgents, TunnelService: { ...forwardTo("TunnelService", tunnels), ...forCallers } };
}
