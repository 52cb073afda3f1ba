import { isIPv4, isIPv6 } from "node:net";
import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";

export const defaultPort = 7443;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Reads `host`, `host:port`, `[::1]:port` or a bare IPv6 address. */
export function parseAddress(text: string, fallbackPort = defaultPort): Address {
  if (isIPv6(text)) return { host: text, port: fallbackPort };
  const [, bracketed, name, port] = /^(?:\[([^\]]+)\]|([\w.-]+))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = bracketed !== undefined && isIPv6(bracketed) ? bracketed : name;
  if (host === undefined || Number(port) > 65_535) {
    throw invalid(`${quote(text)} is not an address: write HOST or HOST:PORT, such as mesh.example.com:7443`);
  }
  return { host, port: port === undefined ? fallbackPort : Number(port) };
}

export function formatAddress({ host, port }: Address): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(host) || (isIPv4(host) && host.startsWith("127."));
}

/** Whether nobody on the network can read or change what is fetched from this URL. */
export function isPrivateUrl(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname));
}
