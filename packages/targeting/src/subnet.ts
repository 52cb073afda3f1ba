import { isIPv4, isIPv6 } from "node:net";
import type { Meter } from "./meter.ts";
import { excerpt, ParseError } from "./parse-error.ts";

/** Named for the fact that lists a member's addresses of that family. */
type Family = "ipv4" | "ipv6";

export interface Subnet {
  readonly family: Family;
  readonly network: bigint;
  readonly mask: bigint;
}

const bits = { ipv4: 32, ipv6: 128 };
const addressSteps = { ipv4: 80, ipv6: 300 };
/** The longest IPv6 address, with room for a zone. */
const maxAddressLength = 80;

/** Reads an address, or a network with a prefix length or a dotted mask. Throws a ParseError. */
export function parseSubnet(text: string): Subnet {
  const slash = text.indexOf("/");
  const address = slash < 0 ? text : text.slice(0, slash);
  const family = address.includes(":") ? "ipv6" : "ipv4";
  const network = parseAddress(address, family);
  if (network === undefined) throw new ParseError(`bad IP address ${excerpt(address)}`, 0);
  const suffix = slash < 0 ? `${bits[family]}` : text.slice(slash + 1);
  const mask = parseMask(suffix, family);
  if (mask === undefined) throw new ParseError(`bad prefix length or mask ${excerpt(suffix)}`, slash + 1);
  if ((network & mask) !== network) {
    throw new ParseError(`host bits are set in the network ${excerpt(text)}`, 0, "write the network's first address");
  }
  return { family, network, mask };
}

/**
 * Whether `addresses`, a single value or a list, has an address in the subnet. Values that are not addresses are
 * skipped.
 */
export function inSubnet({ family, network, mask }: Subnet, addresses: unknown, meter: Meter): boolean {
  return (Array.isArray(addresses) ? addresses : [addresses]).some((text) => {
    meter.spend(addressSteps[family]);
    const address = typeof text === "string" ? parseAddress(text, family) : undefined;
    return address !== undefined && (address & mask) === network;
  });
}

function parseMask(text: string, family: Family): bigint | undefined {
  const all = (1n << BigInt(bits[family])) - 1n;
  if (/^\d+$/.test(text)) return Number(text) > bits[family] ? undefined : all ^ (all >> BigInt(text));
  const dotted = family === "ipv4" ? parseAddress(text, family) : undefined;
  if (dotted === undefined) return undefined;
  // Python also takes the inverse of a mask, such as 0.0.0.255.
  return [dotted, all ^ dotted].find((mask) => ((all ^ mask) & ((all ^ mask) + 1n)) === 0n);
}

function parseAddress(text: string, family: Family): bigint | undefined {
  if (text.length > maxAddressLength) return undefined;
  if (family === "ipv4") return isIPv4(text) ? BigInt(dottedValue(text)) : undefined;
  if (!isIPv6(text)) return undefined;
  const [head = "", tail = ""] = text.replace(/%.*/, "").split("::").map(hexDigits);
  return BigInt(`0x${head}${tail.padStart(32 - head.length, "0")}`);
}

function dottedValue(text: string): number {
  return text.split(".").reduce((value, part) => value * 256 + Number(part), 0);
}

function hexDigits(groups: string): string {
  if (groups === "") return "";
  return groups
    .split(":")
    .map((group) => (group.includes(".") ? dottedValue(group).toString(16).padStart(8, "0") : group.padStart(4, "0")))
    .join("");
}
