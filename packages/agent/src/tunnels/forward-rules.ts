import { BlockList, isIP } from "node:net";
import { quote } from "@muster/base";
import { fitsGlobs, invalid, type TunnelPort } from "@muster/protocol";
import { isLoopback } from "@muster/transport";

type Rule = (target: TunnelPort) => boolean;

/**
 * Reads --allow-forward, and returns the test of whether a port may be forwarded. A rule is a host, with or without a
 * port. The host is an address, a subnet, a glob of names, or `*`.
 */
export function forwardRules(texts: readonly string[] = []): Rule {
  const rules = texts.map(parseRule);
  return (target) => isLoopback(target.host) || rules.some((allows) => allows(target));
}

function parseRule(text: string): Rule {
  const [, bracketed, bare, port = "*"] = /^(?:\[(.+)\]|([^:]+|.*:.*:.*))(?::(\d{1,5}|\*))?$/.exec(text) ?? [];
  const allowsHost = hostRule(bracketed ?? bare ?? "");
  if (allowsHost === undefined || Number(port) > 65_535) {
    throw invalid(
      `--allow-forward cannot take ${quote(text)}: write db:5432, '*.internal:443', 10.0.0.0/8 or [fd00::/8]:22`,
    );
  }
  return (target) => (port === "*" || Number(port) === target.port) && allowsHost(target.host);
}

function hostRule(text: string): ((host: string) => boolean) | undefined {
  if (text === "*") return () => true;
  const [, address = "", bits] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  const familyOf = (host: string) => (isIP(host) === 4 ? "ipv4" : "ipv6");
  if (isIP(address)) {
    const allBits = isIP(address) === 4 ? 32 : 128;
    if (Number(bits) > allBits) return undefined;
    const subnet = new BlockList();
    subnet.addSubnet(address, Number(bits ?? allBits), familyOf(address));
    return (host) => isIP(host) !== 0 && subnet.check(host, familyOf(host));
  }
  // As a glob, 10.0.0.* would also fit 10.0.0.example.com, which can be given any address.
  const isName = /^[\w.*?-]+$/.test(text) && /[a-z]/i.test(text);
  return isName ? (host) => !isIP(host) && fitsGlobs([text.toLowerCase()], host.toLowerCase()) : undefined;
}
