import { isIP } from "node:net";
import { quote } from "@muster/base";
import { invalid, MusterError } from "@muster/protocol";
import type { WebConfig } from "@muster/runtime";
import { formatAddress, isLoopback } from "@muster/transport";
import type { Certificate } from "./certificate.ts";
import type { Exchange } from "./exchange.ts";

const wildcards = ["0.0.0.0", "::"];

/** Refuses settings under which tokens would cross a network in the clear by accident. */
export function checkWebConfig({ listen, tls, allowsPlainHttp, url, hosts = [] }: WebConfig): void {
  if (!tls && !isLoopback(listen.host) && !allowsPlainHttp) {
    throw invalid(
      `${formatAddress(listen)} is not loopback, so it needs --web-cert and --web-key, or --web-plain-http behind a proxy that does the TLS`,
    );
  }
  const wrong = hosts.find((host) => !/^[\w.-]+$/.test(host) && !isIP(host));
  if (wrong !== undefined) throw invalid(`--web-host takes a name with no port or scheme, and not ${quote(wrong)}`);
  if (url === undefined) return;
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.href !== `${parsed.origin}/`) {
    throw invalid(
      "--web-url must look like https://muster.example.com, with no path: the console needs a host of its own",
    );
  }
  if (tls && parsed.protocol === "http:") throw invalid("with --web-cert, --web-url must begin with https://");
}

/** Where the console is, and so which requests are meant for it. */
export class Site {
  /** An origin, with no slash at its end. */
  readonly url: string;
  readonly isSecure: boolean;
  readonly #hosts: readonly string[];
  readonly #certificate: Certificate | undefined;

  constructor({ listen, url, hosts = [] }: WebConfig, port: number, certificate: Certificate | undefined) {
    const own = wildcards.includes(listen.host) ? "127.0.0.1" : listen.host;
    const host = certificate && !certificate.isFor(listen.host) ? (certificate.firstName ?? own) : own;
    const parsed = new URL(url ?? `${certificate ? "https" : "http"}://${formatAddress({ host, port })}`);
    this.url = parsed.origin;
    this.isSecure = parsed.protocol === "https:";
    this.#hosts = [hostnameOf(parsed), ...hosts.map((name) => name.toLowerCase())];
    this.#certificate = certificate;
  }

  /**
   * A page elsewhere can point its own name at this address, and then has the same origin as what is served here. Its
   * requests still carry its name.
   */
  checkHost({ url }: Exchange): void {
    const host = hostnameOf(url);
    if (isLoopback(host) || this.#hosts.includes(host) || this.#certificate?.isFor(host)) return;
    // Load balancers probe a replica by its address.
    if (isIP(host) && url.pathname === "/healthz") return;
    const advice = "if that name is this mesh's, give the publisher --web-url or --web-host";
    throw new MusterError("PERMISSION_DENIED", `this server does not answer for ${quote(host)}: ${advice}`);
  }

  /**
   * For whatever can change something. A browser says where each such request comes from. Other programs say nothing,
   * and then must not rely on a cookie.
   */
  checkOrigin({ header, url }: Exchange): void {
    const origin = header("origin");
    if (origin === undefined && (header("cookie") === undefined || header("authorization") !== undefined)) return;
    const schemes = [this.isSecure ? "https" : "http", ...(isLoopback(hostnameOf(url)) ? ["http"] : [])];
    if ([this.url, ...schemes.map((scheme) => `${scheme}://${url.host}`)].includes(origin ?? "")) return;
    const found = origin === undefined ? "has a cookie and no Origin" : `comes from ${quote(origin)}`;
    throw new MusterError("PERMISSION_DENIED", `the request ${found}, and only pages of ${this.url} may call this API`);
  }
}

function hostnameOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}
