import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Exchange } from "./http/exchange.ts";
import type { Routes } from "./http/router.ts";

const contentTypes: Readonly<Record<string, string>> = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".woff2": "font/woff2",
  ".svg": "image/svg+xml",
};

/** The built console. It is read once, so replacing the package under a running publisher changes nothing. */
export class ConsoleFiles {
  readonly routes: Routes;
  readonly #page: string;

  constructor(dir: string) {
    this.#page = readFileSync(join(dir, "index.html"), "utf8");
    const names = readdirSync(join(dir, "assets"));
    this.routes = Object.fromEntries(names.map((name) => [`GET /assets/${name}`, asset(join(dir, "assets", name))]));
  }

  /** The one page, which draws every view. With a `refusal`, it says why a sign-in failed. */
  sendPage({ response }: Exchange, refusal?: { readonly status: number; readonly message: string }): void {
    // The component library writes its theme into style elements. No script gets the nonce.
    const nonce = randomBytes(16).toString("base64url");
    const policy = [
      "default-src 'none'",
      "script-src 'self'",
      `style-src 'self' 'nonce-${nonce}'`,
      "img-src 'self'",
      "font-src 'self'",
      "connect-src 'self'",
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
    ];
    response.writeHead(refusal?.status ?? 200, {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": policy.join("; "),
    });
    const reason = encodeURIComponent(refusal?.message.toWellFormed() ?? "");
    response.end(this.#page.replace("{{nonce}}", nonce).replace("{{refusal}}", reason));
  }
}

/** A file's name holds its hash, so a browser may keep it for good. */
function asset(path: string): Routes[string] {
  const plain = readFileSync(path);
  let zipped: Buffer | undefined;
  return ({ response, header }) => {
    const takesGzip = /\bgzip\b/.test(header("accept-encoding") ?? "");
    if (takesGzip) zipped ??= gzipSync(plain);
    response.writeHead(200, {
      "content-type": contentTypes[extname(path)] ?? "application/octet-stream",
      "cache-control": "public, max-age=31536000, immutable",
      vary: "accept-encoding",
      ...(takesGzip && { "content-encoding": "gzip" }),
    });
    response.end(takesGzip ? zipped : plain);
  };
}
