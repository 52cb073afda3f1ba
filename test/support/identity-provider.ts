import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import Provider from "oidc-provider";
import { freePort } from "./network.ts";

const client = { client_id: "muster", client_secret: "the-client's secret" };

/** A real OpenID Connect provider on loopback. It signs in whoever `person` is, with no page in between. */
export class TestProvider {
  person: { sub: string; [claim: string]: unknown } = { sub: "nobody" };
  /** Has the person refuse. */
  declines = false;
  /** The query of each request for authorization. */
  readonly requests: URLSearchParams[] = [];
  /** The `authorization` header of each request for tokens. */
  readonly authorizations: (string | undefined)[] = [];
  readonly issuer: string;
  readonly #server: Server = createServer();

  private constructor(port: number) {
    this.issuer = `http://127.0.0.1:${port}`;
  }

  /** It serves nothing until `admit` is called, since a mesh needs the issuer before the mesh has an address. */
  static async start(): Promise<TestProvider> {
    const port = await freePort();
    const provider = new TestProvider(port);
    await once(provider.#server.listen(port, "127.0.0.1"), "listening");
    return provider;
  }

  /** Writes muster's settings for this provider, and returns their path. */
  writeSettings(dir: string, name = "oidc.yaml", more = ""): string {
    writeFileSync(join(dir, "client-secret"), `${client.client_secret}\n`);
    const settings = `issuer: ${this.issuer}
client_id: ${client.client_id}
client_secret_file: client-secret
scopes: [email, groups]
mappings:
  - { group: sre, role: admin }
  - { group: web, role: operator, target: web-*, functions: [test.*] }
  - { group: staff, role: viewer }
`;
    writeFileSync(join(dir, name), settings + more);
    return join(dir, name);
  }

  admit(consoleUrl: string): void {
    const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
    const grants = ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"];
    const lifetimes = ["AccessToken", "DeviceCode", "Grant", "IdToken", "Interaction", "Session"];
    const provider = new Provider(this.issuer, {
      clients: [
        {
          ...client,
          token_endpoint_auth_method: "client_secret_post",
          grant_types: grants,
          redirect_uris: [`${consoleUrl}/auth/callback`],
        },
      ],
      jwks: { keys: [key] },
      cookies: { keys: ["a key for tests"] },
      claims: { email: ["email", "email_verified"], groups: ["groups", "hasgroups"] },
      features: { deviceFlow: { enabled: true }, devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: Object.fromEntries(lifetimes.map((name) => [name, 600])),
      findAccount: (_context, accountId) => ({ accountId, claims: () => this.person }),
    });
    const serve = provider.callback();
    this.#server.on("request", async (request, response) => {
      if (request.url?.startsWith("/auth?")) this.requests.push(new URL(request.url, this.issuer).searchParams);
      if (request.url === "/token") this.authorizations.push(request.headers.authorization);
      if (!request.url?.startsWith("/interaction/")) return serve(request, response);
      const accountId = this.person.sub;
      const grant = new provider.Grant({ accountId, clientId: client.client_id });
      grant.addOIDCScope("openid email groups");
      const consent = { login: { accountId }, consent: { grantId: await grant.save() } };
      await provider.interactionFinished(request, response, this.declines ? { error: "access_denied" } : consent);
    });
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }
}

/** As much of a browser as a sign-in takes: it keeps cookies, follows redirects and submits the provider's forms. */
export class Visitor {
  readonly cookies = new Map<string, string>();
  /** Changes a URL before it is visited. */
  reroute = (url: string): string => url;

  get cookieHeader(): string {
    return [...this.cookies].map((pair) => pair.join("=")).join("; ");
  }

  async visit(url: string, form?: URLSearchParams): Promise<{ url: string; status: number; page: string }> {
    const post = form && { method: "POST", body: form };
    const response = await fetch(this.reroute(url), {
      ...post,
      redirect: "manual",
      headers: { cookie: this.cookieHeader },
    });
    for (const cookie of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(cookie) ?? [];
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
    const [location, page] = [response.headers.get("location"), await response.text()];
    if (location) return this.visit(new URL(location, url).href);
    const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
    const fields = [...page.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map(([, name, value]) => [
      name,
      value,
    ]);
    const asksMore = action && fields.some(([name]) => name === "user_code");
    return asksMore ? this.visit(action, new URLSearchParams(fields)) : { url, status: response.status, page };
  }
}
