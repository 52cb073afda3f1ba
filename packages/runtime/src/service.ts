import { createPublicKey } from "node:crypto";
import { join } from "node:path";
import { setDefaultHighWaterMark } from "node:stream";
import { messageOf, writeDurably } from "@muster/base";
import { limits, type ServiceName } from "@muster/protocol";
import { startTracing } from "@muster/telemetry";
import { type Address, expiryOf, keepRenewing, largestMessageBytes, type Stub } from "@muster/transport";
import { Auditor } from "./calls/auditor.ts";
import { Authenticator, recheckMs } from "./calls/authenticator.ts";
import type { Serve } from "./calls/incoming-call.ts";
import type { ServiceConfig } from "./config.ts";
import { Server, type ServerOptions } from "./grpc/server.ts";
import { ServiceScope } from "./service-scope.ts";

export interface RunningService {
  readonly address: Address;
  /** That of its other listener, if it has one. */
  readonly url: string | undefined;
  /** Drains the calls in flight, then releases everything. Safe to call twice. */
  close(): Promise<void>;
}

/** What every service asks of the context service. */
export type Authority = Pick<Stub<"ContextService">, "Authenticate" | "RecordAudit" | "RenewCertificate">;

export interface ServiceParts {
  readonly apis: ServerOptions["apis"];
  readonly authority: Authority;
  /** May start a listener beside gRPC, whose calls go through the same pipeline. */
  listen?(serve: Serve): Promise<Listener | undefined>;
}

export interface Listener {
  /** Where people reach it. */
  readonly url: string;
  /** Takes no more calls, and ends those that would never end by themselves. */
  stopAccepting(): void;
  /** Called once the calls in flight have ended. */
  close(): Promise<void>;
}

/** Builds a service and serves it. */
export async function startService(
  name: ServiceName,
  config: ServiceConfig,
  build: (scope: ServiceScope) => Promise<ServiceParts>,
): Promise<RunningService> {
  // grpc-js reads this many messages of each stream ahead, whatever their size. Node's default is 16.
  setDefaultHighWaterMark(true, 1);
  const scope = new ServiceScope(name, config);
  const { log, identity } = scope;
  const { metrics, webSocketListen } = config;
  const tracer = await startTracing(`muster-${name}`, log);
  let server: Server | undefined;
  let listener: Listener | undefined;
  const close = async (): Promise<void> => {
    listener?.stopAccepting();
    await server?.close(config.drainMs);
    await listener?.close();
    await Promise.all([scope.close(), tracer?.close()]);
  };
  try {
    const { apis, authority, listen } = await build(scope);
    const authenticator = new Authenticator(authority.Authenticate, config.joinsPerMinute);
    const auditor = new Auditor((entries) => authority.RecordAudit({ entries }, { timeoutMs: 3000 }), log);
    scope.every(recheckMs, "check the credentials of open calls", () => authenticator.recheck());
    scope.background((signal) => auditor.run(signal));

    const maxRequestBytes = name === "publisher" ? limits.requestBytes : largestMessageBytes;
    server = new Server({ name, identity, log, maxRequestBytes, apis, authenticator, auditor, tracer, metrics });
    const address = await server.listen(config.listen);
    scope.address = address;
    if (name === "publisher" && webSocketListen) await server.listenForWebSockets(webSocketListen);
    if (config.debugSocket) await server.listenForDebugging(join(scope.dir, "debug", "grpc.sock"));
    listener = await listen?.(server.serve.bind(server));
    followHealth(scope, server);
    followCertificate(scope, server, authority);
    log.info({ ...address, web: listener?.url }, "listening");
    return { address, url: listener?.url, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function followHealth(scope: ServiceScope, server: Server): void {
  const publish = async (): Promise<void> => server.setHealthy(scope.isHealthy, scope.parts);
  publish();
  scope.every(250, "check health", publish);
  const help = "Whether the service has all that it needs.";
  scope.config.metrics?.gauge("muster_healthy", help, () => Number(scope.isHealthy), { service: scope.name });
}

/**
 * Renews the service's certificate. The key stays the same, so replicas can share a folder, and only one file changes.
 */
function followCertificate(scope: ServiceScope, server: Server, authority: Authority): void {
  const { log, name } = scope;
  const publicKeyPem = String(createPublicKey(scope.identity.key).export({ type: "spki", format: "pem" }));
  async function renew(signal: AbortSignal): Promise<string> {
    const { certificatePem: cert } = await authority.RenewCertificate({ publicKeyPem }, { signal });
    scope.identity = { ...scope.identity, cert };
    server.use(scope.identity);
    log.info({ until: expiryOf(cert) }, "renewed its certificate");
    try {
      writeDurably(join(scope.dir, "cert.pem"), cert, 0o644);
    } catch (error) {
      log.warn(`the next start will have the old certificate: ${messageOf(error)}`);
    }
    return cert;
  }
  const onFailure = (error: unknown): void => log.warn(`cannot renew its certificate: ${messageOf(error)}`);
  scope.background((signal) => keepRenewing(scope.identity.cert, () => renew(signal), onFailure, signal));
  const expiry = (): number => expiryOf(scope.identity.cert).getTime() / 1000;
  scope.config.metrics?.gauge("muster_certificate_expiry_timestamp_seconds", "When its certificate expires.", expiry, {
    service: name,
  });
}
