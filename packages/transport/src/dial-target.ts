import { once } from "node:events";
import { request } from "node:http";
import { isIP, type Socket } from "node:net";
import querystring from "node:querystring";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";
import { getProxyForUrl } from "proxy-from-env";
import { type Address, formatAddress, parseAddress } from "./address.ts";

/** How to get a stream to a server. The mesh's own TLS then runs inside it, from end to end. */
export interface DialTarget {
  /** For messages. It has no password. */
  readonly name: string;
  /** Where the TCP connection goes. */
  readonly firstHop: Address;
  /** Opens a stream to the server through the first hop. Absent if the first hop is the server. */
  readonly tunnel?: (socket: Socket) => Promise<Duplex>;
}

const timeoutMs = 15_000;

/** `server` is `HOST:PORT`, or a `wss://` or `ws://` URL. With `useProxy`, HTTPS_PROXY and NO_PROXY count. */
export function dialTargetOf(server: string, useProxy = false): DialTarget {
  const url = server.includes("://") ? parseUrl("the server", server, ["wss:", "ws:"]) : undefined;
  const address = url ? addressOf(url) : parseAddress(server);
  const name = url ? `${url.origin}${url.pathname}` : formatAddress(address);
  const proxy = useProxy ? proxyFor(address) : undefined;
  if (!url && !proxy) return { name, firstHop: address };

  async function tunnel(socket: Socket): Promise<Duplex> {
    const timer = setTimeout(() => socket.destroy(new Error("it did not answer in time")), timeoutMs);
    try {
      const stream = proxy ? await throughProxy(await secured(socket, proxy), proxy, address) : socket;
      return url ? await throughWebSocket(await secured(stream, url), url) : stream;
    } catch (error) {
      socket.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
  return { name: proxy ? `${name} through ${proxy.host}` : name, firstHop: proxy ? addressOf(proxy) : address, tunnel };
}

function parseUrl(what: string, text: string, schemes: readonly string[]): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && schemes.includes(url.protocol)) return url;
  throw invalid(
    `${what} ${quote(text.replace(/\/\/.*@/, "//"))} must be a URL that begins with ${schemes.join("// or ")}//`,
  );
}

const isSecure = ({ protocol }: URL): boolean => ["wss:", "https:"].includes(protocol);
const addressOf = (url: URL): Address => parseAddress(url.host, isSecure(url) ? 443 : 80);
const isLoopback = ({ host }: Address): boolean => /^(localhost|127\.[\d.]+|::1)$/.test(host);

function proxyFor(address: Address): URL | undefined {
  // Without a scheme, the library would take the proxy itself to speak TLS.
  const bare = !(process.env.https_proxy || process.env.HTTPS_PROXY || "://").includes("://");
  const text = getProxyForUrl(`https://${formatAddress(address)}`).replace(/^https/, bare ? "http" : "https");
  const proxy = text ? parseUrl("the proxy", text, ["http:", "https:"]) : undefined;
  // Another machine's loopback is not this one's.
  return proxy && isLoopback(address) && !isLoopback(addressOf(proxy)) ? undefined : proxy;
}

/** This outer TLS is checked against the CAs that Node trusts. */
async function secured(socket: Socket, url: URL): Promise<Socket> {
  if (!isSecure(url)) return socket;
  const { host } = addressOf(url);
  const secure = connectTls({ socket, host, ...(!isIP(host) && { servername: host }), ALPNProtocols: ["http/1.1"] });
  await once(secure, "secureConnect");
  return secure;
}

async function throughProxy(socket: Socket, { username, password }: URL, address: Address): Promise<Socket> {
  const host = formatAddress(address);
  const login = Buffer.from(querystring.unescape(`${username}:${password}`)).toString("base64");
  const headers = { host, ...(username && { "proxy-authorization": `Basic ${login}` }) };
  const asking = request({ method: "CONNECT", path: host, headers, createConnection: () => socket }).end();
  const [{ statusCode, statusMessage }] = await once(asking, "connect");
  if (statusCode !== 200) throw new Error(`the proxy answered ${statusCode} ${statusMessage}`);
  return socket;
}

async function throughWebSocket(socket: Socket, url: URL): Promise<Duplex> {
  const { WebSocket, createWebSocketStream } = await import("ws");
  const webSocket = new WebSocket(url, { createConnection: () => socket, perMessageDeflate: false });
  await once(webSocket, "open");
  const stream = createWebSocketStream(webSocket).on("error", () => {});
  webSocket.once("close", () => stream.destroy());
  return stream;
}
