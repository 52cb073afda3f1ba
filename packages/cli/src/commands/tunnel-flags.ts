import { invalid, limits } from "@muster/protocol";
import type { TunnelSettings } from "@muster/runtime";
import { parseAddress } from "@muster/transport";
import type { Command } from "commander";
import { defaultTunnelSettings as defaults } from "../layout.ts";
import { asInteger, durationSetting, setting } from "../options.ts";

export interface TunnelFlags {
  readonly advertiseAddress?: string;
  readonly tunnelsPerToken: number;
  readonly tunnelsPerAgent: number;
  readonly tunnelIdle: number;
  readonly tunnelResume: number;
  readonly recording: TunnelSettings["recording"];
  readonly recordingRetention: number;
}

/** The publisher's settings for tunnels. */
export function withTunnelFlags(command: Command): Command {
  const limit = (whose: string, value: number) =>
    setting(`--tunnels-per-${whose} <n>`, `how many tunnels one ${whose} may have open`)
      .argParser(asInteger(0))
      .default(value);
  return command
    .addOption(
      setting(
        "--advertise-address <host[:port]>",
        "where other publishers reach this one (default: its first address)",
      ),
    )
    .addOption(limit("token", defaults.maxPerToken))
    .addOption(limit("agent", defaults.maxPerAgent))
    .addOption(
      durationSetting("tunnel-idle", "close a tunnel that passes no bytes for this long; 0 for never", defaults.idleMs),
    )
    .addOption(durationSetting("tunnel-resume", "how long a tunnel whose link broke waits for it", defaults.resumeMs))
    .addOption(
      setting("--recording <mode>", "whether shells are recorded; strict allows none that cannot be")
        .choices(["best-effort", "strict", "off"])
        .default(defaults.recording),
    )
    .addOption(durationSetting("recording-retention", "how long a recording is kept", defaults.recordingRetentionMs));
}

export function tunnelSettingsOf(flags: TunnelFlags): TunnelSettings {
  const { advertiseAddress, tunnelResume, recordingRetention } = flags;
  if (advertiseAddress !== undefined) parseAddress(advertiseAddress);
  if (tunnelResume > limits.durationMs) throw invalid("--tunnel-resume must be at most 24d");
  if (recordingRetention < 1000)
    throw invalid("--recording-retention must be at least 1s: to keep none, give --recording off");
  return {
    advertiseAddress,
    maxPerToken: flags.tunnelsPerToken,
    maxPerAgent: flags.tunnelsPerAgent,
    idleMs: Math.ceil(flags.tunnelIdle),
    resumeMs: Math.ceil(tunnelResume),
    recording: flags.recording,
    recordingRetentionMs: Math.ceil(recordingRetention),
  };
}
