import { coreServiceNames, type ServiceName } from "@muster/protocol";
import type { ServiceConfig, TunnelSettings } from "@muster/runtime";
import { type Address, defaultPort, parseAddress } from "@muster/transport";

export interface Layout {
  /** The services that this process runs, and where each listens. Port 0 takes any that is free. */
  readonly listen: ReadonlyMap<ServiceName, Address>;
  /** Where the others are. */
  readonly peers: ServiceConfig["peers"];
}

/** With these, the services find each other as separate processes on one machine. */
export const defaultPeers = {
  context: "127.0.0.1:7444",
  file: "127.0.0.1:7445",
  "job-result": "127.0.0.1:7446",
  automation: "127.0.0.1:7447",
  publisher: `127.0.0.1:${defaultPort}`,
} as const;

export const defaultWebPort = 7440;

export const defaultTimes = {
  graceMs: 10_000,
  retentionMs: 7 * 86_400_000,
  sensitiveRetentionMs: 5 * 60_000,
  auditRetentionMs: 90 * 86_400_000,
  sessionTtlMs: 12 * 3_600_000,
  approvalTtlMs: 86_400_000,
  // Docker sends KILL 10 s after TERM.
  drainMs: 8000,
} as const;

export const defaultTunnelSettings: TunnelSettings = {
  maxPerToken: 1000,
  maxPerAgent: 256,
  idleMs: 3_600_000,
  // An outage of 30 s, and then time for the agent and the caller to connect again.
  resumeMs: 40_000,
  recording: "best-effort",
  recordingRetentionMs: 30 * 86_400_000,
};

/**
 * `listen` is the publisher's address, or that of the only service. Every other service listens at its address in
 * `peers`.
 */
export function layOut(names: readonly ServiceName[], listen: string | undefined, peers: Layout["peers"]): Layout {
  const alone = coreServiceNames.every((name) => names.includes(name));
  const addressOf = (name: ServiceName): Address => {
    if (name === "publisher") return parseAddress(listen ?? `0.0.0.0:${defaultPort}`);
    const usual = parseAddress(peers[name], parseAddress(defaultPeers[name]).port);
    if (names.length === 1 && listen !== undefined) return parseAddress(listen, usual.port);
    // No other process needs to find it, so two meshes can share a machine.
    return alone && peers[name] === defaultPeers[name] ? { ...usual, port: 0 } : usual;
  };
  return { listen: new Map(names.map((name) => [name, addressOf(name)])), peers };
}

/** An address at which this machine reaches one of its own listeners. */
export function dialable({ host, port }: Address): Address {
  return { host: { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host, port };
}
