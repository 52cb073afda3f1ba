import { existsSync } from "node:fs";
import { join } from "node:path";
import { untilAborted } from "@muster/base";
import { coreServiceNames, invalid, MusterError, readTextFile, type ServiceName, serviceNames } from "@muster/protocol";
import { startMetrics } from "@muster/telemetry";
import { type Address, Channel, formatAddress, parseAddress } from "@muster/transport";
import { Argument, type Command } from "commander";
import { print } from "../display/terminal.ts";
import { defaultPeers, defaultTimes, dialable, type Layout, layOut } from "../layout.ts";
import {
  asAddress,
  asInteger,
  clientDir,
  durationSetting,
  examples,
  logLevelSetting,
  meshDir,
  metricsSetting,
  setting,
} from "../options.ts";
import { stopSignal } from "../signals.ts";
import { type TunnelFlags, tunnelSettingsOf, withTunnelFlags } from "./tunnel-flags.ts";
import { type WebFlags, webConfigOf, withWebFlags } from "./web-flags.ts";

interface LayoutFlags {
  readonly listen?: string;
  readonly contextAddress: string;
  readonly fileAddress: string;
  readonly jobResultAddress: string;
  readonly automationAddress: string;
  readonly publisherAddress: string;
}

interface ServeFlags extends LayoutFlags, WebFlags, TunnelFlags {
  readonly redis?: string;
  readonly redisPasswordFile?: string;
  readonly redisCaFile?: string;
  readonly redisReplicas?: number;
  readonly s3?: string;
  readonly websocketListen?: Address;
  readonly metricsListen?: Address;
  readonly joinRate: number;
  readonly auditRetention: number;
  readonly auditMaxMib?: number;
  readonly grace: number;
  readonly retention: number;
  readonly sensitiveRetention: number;
  readonly sessionTtl: number;
  readonly approvalTtl: number;
  readonly drain: number;
  readonly debugSocket?: boolean;
  readonly logLevel: string;
}

function withLayoutOptions(command: Command): Command {
  command
    .addArgument(new Argument("[service...]", "default: all").choices(serviceNames))
    .addOption(
      setting(
        "--listen <host:port>",
        "where the publisher, or the only service, listens (default for the publisher: 0.0.0.0:7443)",
      ),
    );
  for (const [name, address] of Object.entries(defaultPeers)) {
    command.addOption(setting(`--${name}-address <host:port>`, `where the ${name} service is`).default(address));
  }
  return command;
}

function layoutOf(names: readonly ServiceName[], flags: LayoutFlags): Layout {
  const peerAddress = (name: keyof typeof defaultPeers, text: string): string =>
    formatAddress(parseAddress(text, parseAddress(defaultPeers[name]).port));
  return layOut([...new Set(names)], flags.listen, {
    context: peerAddress("context", flags.contextAddress),
    file: peerAddress("file", flags.fileAddress),
    "job-result": peerAddress("job-result", flags.jobResultAddress),
    automation: peerAddress("automation", flags.automationAddress),
    publisher: peerAddress("publisher", flags.publisherAddress),
  });
}

export function addServeCommands(program: Command): void {
  withTunnelFlags(withWebFlags(withLayoutOptions(program.command("serve"))))
    .description("run services, until SIGTERM or Ctrl-C")
    .addOption(
      setting(
        "--redis <url>",
        "redis://, unix://, redis+sentinel:// or redis+cluster://, with rediss for TLS; the publisher alone needs none",
      ),
    )
    .addOption(setting("--redis-password-file <file>", "read Redis's password from this file"))
    .addOption(setting("--redis-ca-file <file>", "trust this CA for Redis's TLS"))
    .addOption(
      setting(
        "--redis-replicas <n>",
        "how many replicas must have each write (default: 1 with Sentinel or Cluster, else 0)",
      ).argParser(asInteger(0)),
    )
    .addOption(setting("--s3 <url>", "keep files in s3://BUCKET/PREFIX; the AWS_* variables say how"))
    .addOption(
      setting("--websocket-listen <host:port>", "where the publisher takes WebSockets from a reverse proxy").argParser(
        asAddress,
      ),
    )
    .addOption(metricsSetting())
    .addOption(
      setting("--join-rate <n>", "how many machines may join from one address in a minute")
        .argParser(asInteger(1))
        .default(600),
    )
    .addOption(
      durationSetting("audit-retention", "how long an entry of the audit log is kept", defaultTimes.auditRetentionMs),
    )
    .addOption(
      setting(
        "--audit-max-mib <n>",
        "how large the audit log may grow (default: 1024, but a quarter of Redis's maxmemory once Redis is nearly full)",
      ).argParser(asInteger(1)),
    )
    .addOption(
      durationSetting("grace", "how long a member whose link dropped may take to return", defaultTimes.graceMs),
    )
    .addOption(durationSetting("retention", "how long a job is kept after it ends", defaultTimes.retentionMs))
    .addOption(
      durationSetting(
        "sensitive-retention",
        "the same for a sensitive job's arguments and output",
        defaultTimes.sensitiveRetentionMs,
      ),
    )
    .addOption(
      durationSetting(
        "session-ttl",
        "how long a sign-in lasts; the context service decides",
        defaultTimes.sessionTtlMs,
      ),
    )
    .addOption(
      durationSetting("approval-ttl", "how long a request for approval stays open", defaultTimes.approvalTtlMs),
    )
    .addOption(durationSetting("drain", "how long calls in flight may take at shutdown", defaultTimes.drainMs))
    .addOption(setting("--debug-socket", "also listen, with no token needed, on DIR/SERVICE/debug/grpc.sock"))
    .addOption(logLevelSetting())
    .addHelpText(
      "after",
      examples(
        "muster serve --redis redis://127.0.0.1",
        "muster serve context --redis redis://127.0.0.1 --listen 0.0.0.0:7444",
      ),
    )
    .action(serve);

  withLayoutOptions(program.command("health"))
    .description("ask a service on this machine whether it is serving; it takes serve's addresses")
    .addHelpText("after", examples("muster health", "muster health context"))
    .action(async (names: ServiceName[], flags: LayoutFlags, command: Command) => {
      const { healthOf } = await import("@muster/runtime");
      const asked: ServiceName[] = names.length > 0 ? names : ["publisher"];
      for (const service of asked) {
        // With several services, --listen is the publisher's, as it is for serve.
        const listen = asked.length === 1 || service === "publisher" ? flags.listen : undefined;
        const address = layoutOf([service], { ...flags, listen }).listen.get(service) as Address;
        const ca = readTextFile(join(clientDir(command) ?? meshDir(command), service, "ca.pem"));
        const channel = new Channel({ address: formatAddress(dialable(address)), service, ca });
        const { status, parts } = await healthOf(channel).finally(() => channel.close());
        const lacking =
          Object.keys(parts)
            .filter((name) => parts[name] !== "SERVING")
            .join(", ") || "it is stopping";
        if (status !== "SERVING")
          throw new MusterError("UNAVAILABLE", `the ${service} service is not serving, for want of: ${lacking}`);
        print(`${service}: serving`);
      }
    });
}

async function serve(names: ServiceName[], flags: ServeFlags, command: Command): Promise<void> {
  // A mesh of the first release has no credentials for the automation service until `init` is run again.
  const all = existsSync(join(meshDir(command), "automation", "format")) ? serviceNames : coreServiceNames;
  const layout = layoutOf(names.length > 0 ? names : all, flags);
  if (flags.redis === undefined && [...layout.listen.keys()].some((name) => name !== "publisher")) {
    throw invalid("say where Redis is, with --redis redis://HOST:PORT or MUSTER_REDIS");
  }
  if (flags.retention <= 0 || flags.auditRetention <= 0) throw invalid("the retention time must be above 0");
  if (flags.sessionTtl <= 0) throw invalid("the time that a sign-in lasts must be above 0");
  if (flags.approvalTtl <= 0) throw invalid("the time that a request for approval stays open must be above 0");
  const web = layout.listen.has("publisher") ? webConfigOf(flags) : undefined;
  const tunnels = tunnelSettingsOf(flags);
  const [{ startServices }, { captureConsole, createLogger }] = await Promise.all([
    import("../services.ts"),
    import("../log.ts"),
  ]);
  const log = createLogger(flags.logLevel);
  captureConsole(log);
  const metrics = await startMetrics(flags.metricsListen);
  const { stop } = await startServices(layout, {
    dir: meshDir(command),
    redis: {
      url: flags.redis ?? "",
      password: flags.redisPasswordFile && readTextFile(flags.redisPasswordFile).trim(),
      ca: flags.redisCaFile && readTextFile(flags.redisCaFile),
      replicas: flags.redisReplicas,
    },
    s3Url: flags.s3,
    webSocketListen: flags.websocketListen,
    web,
    tunnels,
    metrics,
    joinsPerMinute: flags.joinRate,
    auditRetentionMs: flags.auditRetention,
    auditMaxBytes: flags.auditMaxMib && flags.auditMaxMib * 2 ** 20,
    graceMs: flags.grace,
    retentionMs: flags.retention,
    sensitiveRetentionMs: flags.sensitiveRetention,
    sessionTtlMs: flags.sessionTtl,
    approvalTtlMs: flags.approvalTtl,
    drainMs: flags.drain,
    debugSocket: flags.debugSocket ?? false,
    log,
  });
  await untilAborted(stopSignal());
  log.info("stopping");
  await stop();
  // A library's timer, for a connection that has just been closed, would keep the process for a minute.
  process.exit();
}
