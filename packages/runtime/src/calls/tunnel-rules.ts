import type { RulesOf } from "./rpc-rule.ts";

const betweenServices = { access: "publisher", audit: "refusals", throttle: "none" } as const;

type TunnelApi = "TunnelService" | "TunnelRegistryService" | "TunnelPeerService" | "RecordingService";

/** The rows of the RPC table for tunnels. */
export const tunnelRules: { readonly [Api in TunnelApi]: RulesOf<Api> } = {
  // The handlers keep to the caller's own tunnels, unless it is an administrator with no scope.
  TunnelService: {
    // The handler logs each opening and closing, and says in a refusal what was asked for.
    OpenTunnel: { access: "operator", audit: "refusals", throttle: "none" },
    CheckTunnel: { access: "operator", audit: "refusals", throttle: "none" },
    ListTunnels: { access: "operator", audit: "refusals", throttle: "none" },
    GetTunnel: { access: "operator", audit: "refusals", throttle: "none" },
    // The tunnel's own last entry says who closed it.
    CloseTunnel: { access: "operator", audit: "refusals", throttle: "none" },
    ReadRecording: {
      access: "operator",
      audit: { describe: ({ tunnelId }) => ({ tunnel: tunnelId }), byHandler: true },
      throttle: "none",
    },
  },
  TunnelRegistryService: {
    RegisterTunnel: betweenServices,
    ClaimTunnel: betweenServices,
    LocateTunnel: betweenServices,
    LocateAgent: betweenServices,
    ReportTunnels: betweenServices,
  },
  TunnelPeerService: { InviteAgent: betweenServices, RelayTunnel: betweenServices },
  RecordingService: { AppendRecording: betweenServices, FetchRecording: betweenServices },
};
