import { apiLevel } from "@muster/protocol";
import {
  type Authority,
  ChangeLog,
  changeLogLimit,
  checkCursor,
  limitLogSize,
  type RunningService,
  type ServiceConfig,
  startService,
  Wakeups,
} from "@muster/runtime";
import { AuditStore, auditLogLimit } from "./audit-store.ts";
import { CertificateAuthority } from "./certificate-authority.ts";
import { contextHandlers } from "./contexts.ts";
import { Credentials } from "./credentials.ts";
import { Directory } from "./directory.ts";
import { groupHandlers } from "./groups.ts";
import { readBootstrap } from "./init.ts";
import { joinHandlers } from "./join.ts";
import { changeHandlers } from "./member-changes.ts";
import { listingHandlers } from "./member-listing.ts";
import { addMemberMetrics } from "./member-metrics.ts";
import { MemberStore, storeFormat } from "./member-store.ts";
import { memberHandlers } from "./members.ts";
import { presenceHandlers } from "./presence.ts";
import { ReactorStore } from "./reactor-store.ts";
import { reactorHandlers } from "./reactors.ts";
import { renewer } from "./renewals.ts";
import { SessionStore } from "./session-store.ts";
import { sessionHandlers } from "./sessions.ts";
import { signInHandlers } from "./sign-in.ts";
import { TokenStore } from "./token-store.ts";
import { takeoverHandlers, tokenHandlers } from "./tokens.ts";
import { tunnelHandlers } from "./tunnels/handlers.ts";
import { registryHandlers } from "./tunnels/registry.ts";
import { TunnelStore } from "./tunnels/tunnel-store.ts";

export { CertificateAuthority } from "./certificate-authority.ts";
export { initMesh, renewDueCertificates, replaceAdminToken, replaceCa } from "./init.ts";

export function startContext(config: ServiceConfig): Promise<RunningService> {
  return startService("context", config, async (scope) => {
    const { log } = scope;
    const bootstrap = readBootstrap(scope.dir);
    const ca = await CertificateAuthority.load(scope.dir, bootstrap.certificateTtlMs);
    const redis = await scope.redis(storeFormat);
    const wakeups = await Wakeups.listen(redis);
    const members = new MemberStore(redis);
    const tokens = new TokenStore(redis);
    const sessions = new SessionStore(redis);
    const credentials = new Credentials(tokens, sessions, members);
    const directory = new Directory(members);
    const audit = new AuditStore(redis);
    const tunnels = new TunnelStore(redis);
    const renew = renewer(ca, directory, bootstrap.hosts);
    const authority: Authority = {
      Authenticate: credentials.authenticate,
      RecordAudit: ({ entries = [] }) => audit.record(entries).then(() => ({})),
      RenewCertificate: (request) => renew(request, { kind: "service", name: "context" }),
    };

    await tokens.bootstrap(bootstrap, ca.fingerprint);
    scope.every(60_000, "drop expired tokens", () => tokens.dropExpired());

    scope.every(60_000, "drop expired sessions", () => sessions.dropExpired());
    scope.every(60_000, "drop old entries of the audit log", () => audit.expire(config.auditRetentionMs));
    scope.every(1000, "close and forget tunnels", () => tunnels.expire());
    limitLogSize(scope, redis, auditLogLimit(config.auditMaxBytes));
    limitLogSize(scope, redis, changeLogLimit);
    addMemberMetrics(config.metrics, directory);

    const mesh = { address: bootstrap.address, caFingerprint: ca.fingerprint };
    const { OpenSession, ...signIn } = signInHandlers(sessions, credentials, audit, config.sessionTtlMs);
    return {
      authority,
      apis: {
        ContextService: {
          ...authority,
          RenewCertificate: (request, { caller }) => renew(request, caller),
          async ReadAudit(request) {
            checkCursor(request.cursor);
            return { ...(await audit.read(request)), apiLevel };
          },
          ...tokenHandlers(tokens, credentials, directory, mesh, log),
          ...joinHandlers(tokens, members, ca, audit, log),
          ...listingHandlers(directory),
          ...memberHandlers(members, directory, audit, log),
          ...changeHandlers(new ChangeLog(redis, wakeups), directory),
          ...reactorHandlers(new ReactorStore(redis)),
          ...contextHandlers(members, directory, log),
          ...groupHandlers(members, directory),
          ...presenceHandlers(members, directory, config.graceMs, log),
        },
        SessionService: { ...signIn, ...sessionHandlers(sessions) },
        TunnelService: tunnelHandlers(tunnels),
        TunnelRegistryService: registryHandlers(tunnels, directory),
        TakeoverService: takeoverHandlers(tokens, directory, mesh),
        PersonService: { OpenSession },
        OwnerService: { CheckOwner: async (_request, { caller }) => ({ valid: await credentials.stillHolds(caller) }) },
      },
    };
  });
}
