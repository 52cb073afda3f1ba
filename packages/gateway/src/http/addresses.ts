import { BlockList, isIP, type Socket } from "node:net";
import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";
import { type Address, formatAddress } from "@muster/transport";

export function peerOf({ remoteAddress = "", remotePort = 0 }: Socket): Address {
  return { host: remoteAddress.replace(/^::ffff:/, ""), port: remotePort };
}

const familyOf = (ip: string): "ipv4" | "ipv6" => (isIP(ip) === 6 ? "ipv6" : "ipv4");

/** The proxies whose word is taken for where a request comes from. Rate limits and the audit log go by that. */
export class TrustedProxies {
  readonly #subnets = new BlockList();

  constructor(subnets: readonly string[] = []) {
    for (const subnet of subnets) {
      const [, ip = "", bits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(subnet) ?? [];
      const most = isIP(ip) === 6 ? 128 : 32;
      if (!isIP(ip) || Number(bits) > most) {
        throw invalid(`--web-trusted-proxy takes an address or a subnet, such as 10.0.0.0/8, and not ${quote(subnet)}`);
      }
      this.#subnets.addSubnet(ip, Number(bits ?? most), familyOf(ip));
    }
  }

  /** Each proxy adds its own caller at the end of the header. Whatever comes before an untrusted one may be made up. */
  callerOf(peer: Address, forwardedFor = ""): string {
    const hops = forwardedFor.split(",").map((hop) => hop.trim());
    let caller = peer;
    while (this.#subnets.check(caller.host, familyOf(caller.host)) && isIP(hops.at(-1) ?? "")) {
      caller = { host: hops.pop() ?? "", port: 0 };
    }
    return formatAddress(caller);
  }
}
