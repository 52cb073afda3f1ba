import { ChangeLog, type RunningService, type ServiceConfig, startService, Wakeups } from "@muster/runtime";
import { CertificateAuthority } from "./certificate-authority.ts";
import { contextHandlers } from "./contexts.ts";
import { Directory } from "./directory.ts";
import { groupHandlers } from "./groups.ts";
import { readBootstrap } from "./init.ts";
import { joinHandlers } from "./join.ts";
import { changeHandlers } from "./member-changes.ts";
import { MemberStore, storeFormat } from "./member-store.ts";
import { memberHandlers } from "./members.ts";
import { presenceHandlers } from "./presence.ts";
import { ReactorStore } from "./reactor-store.ts";
import { reactorHandlers } from "./reactors.ts";
import { TokenStore } from "./token-store.ts";
import { authenticator, tokenHandlers } from "./tokens.ts";

export { CertificateAuthority } from "./certificate-authority.ts";
export { initMesh } from "./init.ts";

export function startContext(config: ServiceConfig): Promise<RunningService> {
  return startService("context", config, async (scope) => {
    const { log } = scope;
    const ca = await CertificateAuthority.load(scope.dir);
    const bootstrap = readBootstrap(scope.dir);
    const redis = await scope.redis(storeFormat);
    const wakeups = await Wakeups.listen(redis);
    const members = new MemberStore(redis);
    const tokens = new TokenStore(redis);
    const directory = new Directory(members);
    const authenticate = authenticator(tokens, members);

    await tokens.bootstrap(bootstrap.admin, ca.fingerprint);
    scope.every(60_000, "drop expired tokens", () => tokens.dropExpired());

    return {
      authenticate,
      healthy: () => redis.ready,
      apis: {
        ContextService: {
          Authenticate: authenticate,
          ...tokenHandlers(tokens, { address: bootstrap.address, caFingerprint: ca.fingerprint }, log),
          ...joinHandlers(tokens, members, ca, log),
          ...memberHandlers(members, directory, log),
          ...changeHandlers(new ChangeLog(redis, wakeups), directory),
          ...reactorHandlers(new ReactorStore(redis)),
          ...contextHandlers(members, directory, log),
          ...groupHandlers(members, directory),
          ...presenceHandlers(members, directory, config.graceMs, log),
        },
      },
    };
  });
}
