import { messageOf } from "@muster/base";
import type { Listener, Serve, ServiceScope, WebConfig } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { downloadRoute } from "./api/download-route.ts";
import { openApiOf } from "./api/openapi.ts";
import { outputRoute } from "./api/output-route.ts";
import { PipelineCalls } from "./api/pipeline-calls.ts";
import { rpcRoutes } from "./api/rpc-routes.ts";
import { runRoute } from "./api/run-route.ts";
import { tunnelRoute } from "./api/tunnel-route.ts";
import { ConsoleFiles } from "./console-files.ts";
import { TrustedProxies } from "./http/addresses.ts";
import { Certificate } from "./http/certificate.ts";
import { HttpListener } from "./http/listener.ts";
import { type Routes, router } from "./http/router.ts";
import { checkWebConfig, Site } from "./http/site.ts";
import { webSocketPath } from "./http/upgrades.ts";
import { Cookies } from "./sign-in/cookies.ts";
import { IdentityProvider } from "./sign-in/identity-provider.ts";
import { readOidcSettings } from "./sign-in/oidc-settings.ts";
import { sessionRoutes } from "./sign-in/session-routes.ts";
import { ssoRoutes } from "./sign-in/sso-routes.ts";

export interface GatewayPeers {
  /** The publisher's call pipeline. */
  readonly serve: Serve;
  readonly context: Stub<"ContextService">;
  readonly people: Stub<"PersonService">;
}

/** Checks the settings, and reads every file that they name. Call it before anything else starts. */
export function loadGateway(config: WebConfig) {
  checkWebConfig(config);
  return {
    config,
    proxies: new TrustedProxies(config.trustedProxies),
    certificate: config.tls && new Certificate(config.tls),
    provider: config.oidcFile ? new IdentityProvider(readOidcSettings(config.oidcFile)) : undefined,
    files: new ConsoleFiles(config.consoleDir),
  };
}

export async function startGateway(
  { config, proxies, certificate, provider, files }: ReturnType<typeof loadGateway>,
  scope: ServiceScope,
  peers: GatewayPeers,
): Promise<Listener> {
  const listener = new HttpListener(certificate, scope.log);
  const site = new Site(config, await listener.listen(config), certificate);

  const cookies = new Cookies(site);
  const calls = new PipelineCalls(peers.serve, cookies, listener.stopping);
  const openApi = openApiOf(site.url);
  const routes: Routes = {
    "GET /healthz": (exchange) =>
      exchange.sendJson({ status: scope.isHealthy ? "serving" : "not_serving" }, scope.isHealthy ? 200 : 503),
    "GET /openapi.json": (exchange) => exchange.sendJson(openApi),
    "POST /v1/run": runRoute(calls),
    "GET /download/*": downloadRoute(calls),
    "GET /v1/output": outputRoute(calls),
    [`GET ${webSocketPath}`]: tunnelRoute(calls),
    ...rpcRoutes(calls),
    ...sessionRoutes(calls, cookies, provider && `${site.url}/auth/login`),
    ...ssoRoutes(provider, { site, cookies, files, calls, scope, ...peers }),
    ...files.routes,
  };
  listener.handleWith(
    proxies,
    router(site, routes, (exchange) => files.sendPage(exchange), scope.log),
  );

  if (certificate) followCertificate(certificate, listener, scope);
  return { url: site.url, stopAccepting: () => listener.stopAccepting(), close: () => listener.close() };
}

/** A renewed certificate is taken up with no restart. While its files do not fit together, the old one stays in use. */
function followCertificate(certificate: Certificate, listener: HttpListener, scope: ServiceScope): void {
  let lastProblem: string | undefined;
  scope.every(5000, "read the console's certificate", async () => {
    try {
      if (certificate.reload()) listener.use(certificate);
      lastProblem = undefined;
    } catch (error) {
      if (messageOf(error) !== lastProblem) scope.log.warn(`the console keeps its certificate: ${messageOf(error)}`);
      lastProblem = messageOf(error);
    }
  });
}
