import { messageOf } from "@muster/base";
import type { Listener, Serve, ServiceScope, WebConfig } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { openApiOf } from "./api/openapi.ts";
import { outputRoute } from "./api/output-route.ts";
import { PipelineCalls } from "./api/pipeline-calls.ts";
import { rpcRoutes } from "./api/rpc-routes.ts";
import { runRoute } from "./api/run-route.ts";
import { ConsoleFiles } from "./console-files.ts";
import { Certificate } from "./http/certificate.ts";
import { HttpListener } from "./http/listener.ts";
import { type Routes, router } from "./http/router.ts";
import { checkWebConfig, Site } from "./http/site.ts";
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

/** Reads every file that the settings name, and then listens. */
export async function startGateway(config: WebConfig, scope: ServiceScope, peers: GatewayPeers): Promise<Listener> {
  checkWebConfig(config);
  const certificate = config.tls && new Certificate(config.tls);
  const provider = config.oidcFile ? new IdentityProvider(readOidcSettings(config.oidcFile)) : undefined;
  const files = new ConsoleFiles(config.consoleDir);
  const listener = new HttpListener(certificate);
  const site = new Site(config, await listener.listen(config), certificate);

  const cookies = new Cookies(site);
  const calls = new PipelineCalls(peers.serve, cookies, listener.stopping);
  const openApi = openApiOf(site.url);
  const routes: Routes = {
    "GET /healthz": (exchange) =>
      exchange.sendJson({ status: scope.isHealthy ? "serving" : "not_serving" }, scope.isHealthy ? 200 : 503),
    "GET /openapi.json": (exchange) => exchange.sendJson(openApi),
    "POST /v1/run": runRoute(calls),
    "GET /v1/output": outputRoute(calls),
    ...rpcRoutes(calls),
    ...sessionRoutes(calls, cookies, provider && `${site.url}/auth/login`),
    ...ssoRoutes(provider, { site, cookies, files, calls, scope, ...peers }),
    ...files.routes,
  };
  listener.handleWith(router(site, routes, (exchange) => files.sendPage(exchange), scope.log));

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
