import type { ServiceName } from "@muster/protocol";
import type { Metrics } from "@muster/telemetry";
import type { Address } from "@muster/transport";
import type { Logger } from "pino";
import type { RedisSettings } from "./redis/client.ts";

/** The same for all the services. Each reads what it needs. */
export interface ServiceConfig {
  /** The mesh's folder. A service reads only the subfolder that has its name. */
  readonly dir: string;
  readonly listen: Address;
  /** Where the services that this one calls listen. */
  readonly peers: Readonly<Record<ServiceName, string>>;
  readonly redis: RedisSettings;
  /** For the file service: `s3://BUCKET/PREFIX`. Default: its own folder. */
  readonly s3Url?: string | undefined;
  /** For the file service: the folder that holds `dist`, from which it packs the mesh's own release. */
  readonly packageDir?: string | undefined;
  /** For the publisher: where it takes WebSockets. */
  readonly webSocketListen?: Address | undefined;
  /** For the publisher: the HTTP API and the console. */
  readonly web?: WebConfig | undefined;
  /** For the publisher. */
  readonly tunnels: TunnelSettings;
  readonly metrics?: Metrics | undefined;
  /** How many machines may join from one address in a minute. */
  readonly joinsPerMinute?: number | undefined;
  /** How long an entry of the audit log is kept. */
  readonly auditRetentionMs: number;
  /** How large the audit log may grow. Default: `limits.auditLogBytes`, or less if Redis has little memory. */
  readonly auditMaxBytes?: number | undefined;
  /** How long a member whose link dropped may take to return. */
  readonly graceMs: number;
  /** How long a job is kept after it ends. */
  readonly retentionMs: number;
  /** How long a sensitive job's arguments and output are kept after it ends. */
  readonly sensitiveRetentionMs: number;
  /** How long a session works. */
  readonly sessionTtlMs: number;
  /** How long a request for approval stays open. */
  readonly approvalTtlMs: number;
  /** How long calls in flight may take to finish at shutdown. */
  readonly drainMs: number;
  readonly debugSocket: boolean;
  readonly log: Logger;
}

export interface TunnelSettings {
  /** Where other publishers reach this one, as HOST or HOST:PORT. Default: where it listens. */
  readonly advertiseAddress?: string | undefined;
  readonly maxPerToken: number;
  readonly maxPerAgent: number;
  /** How long a tunnel may pass no bytes. 0 for no limit. */
  readonly idleMs: number;
  /** How long a tunnel whose link broke waits to be resumed. */
  readonly resumeMs: number;
  /** With `strict`, a shell that cannot be recorded does not open, or closes. */
  readonly recording: "best-effort" | "strict" | "off";
  readonly recordingRetentionMs: number;
}

export interface WebConfig {
  readonly listen: Address;
  /** If that port is taken, listen on any that is free. */
  readonly orAnyPort?: boolean | undefined;
  /** The paths of the operator's certificate and its key. Without them, HTTP is plain. */
  readonly tls?: { readonly certFile: string; readonly keyFile: string } | undefined;
  /** Allows plain HTTP on an address that is not loopback. */
  readonly allowsPlainHttp?: boolean | undefined;
  /** Where browsers reach the listener, if that is not where it listens. */
  readonly url?: string | undefined;
  /** More names that a request's Host may have. */
  readonly hosts?: readonly string[] | undefined;
  /** The addresses and subnets of proxies whose X-Forwarded-For is believed. */
  readonly trustedProxies?: readonly string[] | undefined;
  /** The path of the settings for single sign-on. */
  readonly oidcFile?: string | undefined;
  /** The folder of the built console. */
  readonly consoleDir: string;
}

export type Retention = Pick<ServiceConfig, "retentionMs" | "sensitiveRetentionMs">;
