import { parse, serialize } from "cookie";
import type { Exchange } from "../http/exchange.ts";
import type { Site } from "../http/site.ts";

/**
 * `session` is a session's secret. `login` is the state of a single sign-on under way, which a browser must also send
 * when it comes back from the identity provider.
 */
const sameSite = { session: "strict", login: "lax" } as const;
type Kind = keyof typeof sameSite;

/** The console's cookies. No script can read them. */
export class Cookies {
  readonly #site: Site;

  constructor(site: Site) {
    this.#site = site;
  }

  read(kind: Kind, { header }: Exchange): string | undefined {
    return parse(header("cookie") ?? "")[this.#nameOf(kind)];
  }

  /** The mesh decides when a session ends. The cookie goes when the browser closes, or after `maxAge` seconds. */
  set(kind: Kind, { response }: Exchange, value: string, maxAge?: number): void {
    const options = { httpOnly: true, sameSite: sameSite[kind], secure: this.#site.isSecure, path: "/", maxAge };
    const others = [response.getHeader("set-cookie") ?? []].flat().map(String);
    response.setHeader("set-cookie", [...others, serialize(this.#nameOf(kind), value, options)]);
  }

  clear(kind: Kind, exchange: Exchange): void {
    this.set(kind, exchange, "", 0);
  }

  /** Browsers share cookies between ports, so two meshes on one host need two names. No subdomain can set `__Host-`. */
  #nameOf(kind: Kind): string {
    const { port } = new URL(this.#site.url);
    return `${this.#site.isSecure ? "__Host-" : ""}muster-${kind}${port && `-${port}`}`;
  }
}
