import { invalid, MusterError, type SignInMethod } from "@muster/protocol";
import { describeHolder, detailsOf, hostOf, type ServiceScope, Throttle, toRole, withFailure } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import type { PipelineCalls } from "../api/pipeline-calls.ts";
import type { ConsoleFiles } from "../console-files.ts";
import { statusOf } from "../http/errors.ts";
import type { Exchange } from "../http/exchange.ts";
import type { Route, Routes } from "../http/router.ts";
import type { Site } from "../http/site.ts";
import { type Claims, mappingOf, nameOf } from "./claims.ts";
import type { Cookies } from "./cookies.ts";
import type { IdentityProvider } from "./identity-provider.ts";
import type { Mapping } from "./oidc-settings.ts";
import { maxSignInBytes } from "./session-routes.ts";

interface Parts {
  readonly site: Site;
  readonly cookies: Cookies;
  readonly files: ConsoleFiles;
  readonly calls: PipelineCalls;
  readonly scope: ServiceScope;
  readonly context: Stub<"ContextService">;
  readonly people: Stub<"PersonService">;
}

/** From one address. Each makes the publisher call the provider. */
const requestsPerMinute = 600;
/** How long a person may take at the provider. */
const loginSeconds = 600;

/** Single sign-on: by redirects for a browser, and by the device flow for `muster login`. No replica keeps any state. */
export function ssoRoutes(configured: IdentityProvider | undefined, parts: Parts): Routes {
  const { site, cookies, files, calls, scope, context, people } = parts;
  const callbackUrl = `${site.url}/auth/callback`;
  const throttle = new Throttle(requestsPerMinute);

  function providerFor({ address }: Exchange): IdentityProvider {
    if (configured === undefined) {
      throw new MusterError("FAILED_PRECONDITION", "this mesh has no single sign-on: give its publisher --oidc-config");
    }
    if (throttle.take(hostOf(address))) return configured;
    throw new MusterError("RESOURCE_EXHAUSTED", `too many sign-ins have come from ${hostOf(address)}: try again soon`);
  }

  /** Returns the session's secret. The context service logs a sign-in, and this logs a refusal. */
  async function admit(claims: Claims, { settings }: IdentityProvider, method: SignInMethod, exchange: Exchange) {
    const { address } = exchange;
    const person = { issuer: claims.iss, subject: claims.sub };
    const name = nameOf(claims, settings);
    let mapping: Mapping;
    try {
      mapping = mappingOf(claims, settings);
    } catch (error) {
      const entry = { who: describeHolder(name), address, action: "SignIn", details: detailsOf(person) };
      await context.RecordAudit({ entries: [withFailure(entry, error)] });
      throw error;
    }
    return (await people.OpenSession({ ...person, ...mapping, role: toRole(mapping.role), name, method, address }))
      .secret;
  }

  /** A person is looking at these routes, so a failure is shown in the console. */
  const forBrowser =
    (route: Route): Route =>
    async (exchange) => {
      try {
        await route(exchange);
      } catch (error) {
        if (!(error instanceof MusterError)) throw error;
        files.sendPage(exchange, { status: statusOf(error), message: error.message });
      }
    };

  return {
    "GET /auth/login": forBrowser(async (exchange) => {
      const { url, login } = await providerFor(exchange).begin(callbackUrl);
      const to = exchange.url.searchParams.get("to") ?? "";
      const kept = new URLSearchParams({ ...login, to: to.length < 1000 ? to : "" });
      cookies.set("login", exchange, String(kept), loginSeconds);
      exchange.redirect(url.href);
    }),

    "GET /auth/callback": forBrowser(async (exchange) => {
      const provider = providerFor(exchange);
      const {
        state,
        nonce,
        verifier,
        to = "",
      } = Object.fromEntries(new URLSearchParams(cookies.read("login", exchange)));
      if (!state || !nonce || !verifier || state !== exchange.url.searchParams.get("state")) {
        throw new MusterError("UNAUTHENTICATED", "this sign-in began in another browser, or too long ago: try again");
      }
      cookies.clear("login", exchange);
      const claims = await provider.finish(new URL(callbackUrl + exchange.url.search), { state, nonce, verifier });
      cookies.set("session", exchange, await admit(claims, provider, "SIGN_IN_METHOD_SSO", exchange));
      const destination = URL.parse(to, site.url);
      exchange.redirect(destination?.origin === site.url ? destination.href : site.url);
    }),

    async "POST /auth/device"(exchange) {
      const begun = await providerFor(exchange).beginDevice();
      exchange.sendJson({
        deviceCode: begun.device_code,
        userCode: begun.user_code,
        url: begun.verification_uri_complete ?? begun.verification_uri,
        expiresInSeconds: begun.expires_in,
        intervalSeconds: begun.interval ?? 5,
      });
    },

    async "POST /auth/device/poll"(exchange) {
      const provider = providerFor(exchange);
      const { deviceCode } = await exchange.readJson(maxSignInBytes);
      if (typeof deviceCode !== "string" || deviceCode === "") throw invalid("the request has no deviceCode");
      const answer = await provider.pollDevice(deviceCode);
      if (typeof answer === "string") return exchange.sendJson({ waiting: answer });
      const secret = await admit(answer, provider, "SIGN_IN_METHOD_DEVICE", exchange);
      const { address } = await calls.call("ContextService", "WhoAmI", {}, exchange, { secret });
      exchange.sendJson({ server: address, ca: scope.identity.ca, token: secret });
    },
  };
}
