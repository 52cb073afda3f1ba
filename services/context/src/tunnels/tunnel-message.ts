import { fromMs, type TunnelEnd, type TunnelInit, tunnelEnd } from "@muster/protocol";
import type { Ending, StoredTunnel } from "./tunnel-store.ts";

export function toEndMessage({ reason, error, exitCode }: Ending): TunnelEnd {
  return { ...tunnelEnd(reason, error), exitCode };
}

export function toTunnelMessage(tunnel: StoredTunnel): TunnelInit {
  const { id, member, user, destination, who, address, bytesIn, bytesOut, recordingIncomplete, ending } = tunnel;
  return {
    id,
    function: tunnel.function,
    member,
    user,
    destination,
    who,
    address,
    state: ending ? "TUNNEL_STATE_CLOSED" : tunnel.attached ? "TUNNEL_STATE_OPEN" : "TUNNEL_STATE_DETACHED",
    openedAt: fromMs(tunnel.openedAt),
    duration: fromMs(tunnel.durationMs),
    bytesIn,
    bytesOut,
    recorded: tunnel.policy.recordingRetentionMs > 0,
    recordingIncomplete,
    end: ending && toEndMessage(ending),
  };
}
