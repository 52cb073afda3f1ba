import { excerpt, messageOf } from "@muster/base";
import { MusterError } from "@muster/protocol";
import * as oidc from "openid-client";
import { type Claims, claimAt } from "./claims.ts";
import type { OidcSettings } from "./oidc-settings.ts";

/** What a browser keeps while it is at the provider. With it, any replica can finish the sign-in. */
export interface LoginState {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
}

type Tokens = Pick<oidc.TokenEndpointResponseHelpers, "claims"> & { readonly access_token: string };

const timeoutSeconds = 10;
const rediscoverMs = 3_600_000;

/** The OpenID Connect provider. It is first asked when someone signs in, so the mesh starts and runs without it. */
export class IdentityProvider {
  readonly settings: OidcSettings;
  readonly #scope: string;
  #discovered: { readonly configuration: oidc.Configuration; readonly at: number } | undefined;

  constructor(settings: OidcSettings) {
    this.settings = settings;
    this.#scope = [...new Set(["openid", ...settings.scopes])].join(" ");
  }

  /** Where to send a browser. */
  begin(redirectUri: string): Promise<{ url: URL; login: LoginState }> {
    const login = { state: oidc.randomState(), nonce: oidc.randomNonce(), verifier: oidc.randomPKCECodeVerifier() };
    return this.#ask(async (configuration) => {
      const url = oidc.buildAuthorizationUrl(configuration, {
        redirect_uri: redirectUri,
        scope: this.#scope,
        state: login.state,
        nonce: login.nonce,
        code_challenge: await oidc.calculatePKCECodeChallenge(login.verifier),
        code_challenge_method: "S256",
      });
      return { url, login };
    });
  }

  /** `callback` is the URL that the provider sent the browser back to. */
  finish(callback: URL, { state, nonce, verifier }: LoginState): Promise<Claims> {
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    return this.#ask(async (configuration) =>
      this.#claimsOf(configuration, await oidc.authorizationCodeGrant(configuration, callback, checks)),
    );
  }

  beginDevice(): Promise<oidc.DeviceAuthorizationResponse> {
    return this.#ask((configuration) => {
      if (!configuration.serverMetadata().device_authorization_endpoint) {
        throw new MusterError(
          "FAILED_PRECONDITION",
          "the identity provider has no device flow, which `muster login` needs",
        );
      }
      return oidc.initiateDeviceAuthorization(configuration, { scope: this.#scope });
    });
  }

  /** Asks once. Until the person has answered, it returns the provider's word for why not. */
  pollDevice(deviceCode: string): Promise<Claims | "authorization_pending" | "slow_down"> {
    return this.#ask(async (configuration) => {
      try {
        const grant = "urn:ietf:params:oauth:grant-type:device_code";
        const tokens = await oidc.genericGrantRequest(configuration, grant, { device_code: deviceCode });
        return await this.#claimsOf(configuration, tokens);
      } catch (error) {
        const word = error instanceof oidc.ResponseBodyError && error.error;
        if (word === "authorization_pending" || word === "slow_down") return word;
        throw error;
      }
    });
  }

  /** Many providers keep a name and groups out of the ID token, and give them only when asked. */
  async #claimsOf(configuration: oidc.Configuration, tokens: Tokens): Promise<Claims> {
    const claims = tokens.claims();
    if (claims === undefined) throw new MusterError("UNAUTHENTICATED", "the identity provider sent no ID token");
    const isWhole = [this.settings.name_claim, this.settings.groups_claim].every((name) => claimAt(claims, name));
    if (isWhole || !configuration.serverMetadata().userinfo_endpoint) return claims;
    return { ...(await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub)), ...claims };
  }

  async #ask<Answer>(ask: (configuration: oidc.Configuration) => Promise<Answer>): Promise<Answer> {
    const configuration = await this.#configuration().catch((cause: unknown) => {
      throw this.#unavailable(cause);
    });
    try {
      return await ask(configuration);
    } catch (cause) {
      if (cause instanceof MusterError) throw cause;
      if (cause instanceof oidc.ResponseBodyError || cause instanceof oidc.AuthorizationResponseError) {
        const reason = excerpt([cause.error, cause.error_description].filter(Boolean).join(": "), 300);
        throw new MusterError("UNAUTHENTICATED", `the identity provider refused the sign-in: ${reason}`, { cause });
      }
      throw this.#unavailable(cause);
    }
  }

  async #configuration(): Promise<oidc.Configuration> {
    if (this.#discovered && performance.now() - this.#discovered.at < rediscoverMs)
      return this.#discovered.configuration;
    const { issuer, client_id, client_auth, clientSecret } = this.settings;
    const withSecret = client_auth === "basic" ? oidc.ClientSecretBasic : oidc.ClientSecretPost;
    // The settings allow http:// on loopback alone. The second check is that of the ID token's signature.
    const execute = [
      ...(issuer.startsWith("http:") ? [oidc.allowInsecureRequests] : []),
      oidc.enableNonRepudiationChecks,
    ];
    const authentication = clientSecret ? withSecret(clientSecret) : oidc.None();
    const options = { execute, timeout: timeoutSeconds };
    const configuration = await oidc.discovery(new URL(issuer), client_id, undefined, authentication, options);
    this.#discovered = { configuration, at: performance.now() };
    return configuration;
  }

  #unavailable(error: unknown): MusterError {
    // fetch and the library both keep what went wrong in the cause.
    const reason = messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
    return new MusterError("UNAVAILABLE", `cannot sign in with ${this.settings.issuer}: ${reason}`, { cause: error });
  }
}
