// Node names the server in a TLS handshake (SNI) only when asked to, and ioredis never asks. Proxies and hosted
// Redis need the name, and it differs for each sentinel, master and node of a cluster.
import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { Address } from "@muster/transport";
import { type ClusterOptions, type Redis, type RedisOptions, SentinelConnector } from "ioredis";

/** `ca` is PEM. Default: the CAs that Node trusts. */
export function tlsFor(host: string, ca: string | undefined): ConnectionOptions {
  const isName = isIP(host.replace(/^\[|\]$/g, "")) === 0;
  return { ...(ca && { ca }), ...(isName && { servername: host }) };
}

/** ioredis passes each address that it discovers through `natMap`, and connects with all that this returns. */
export function clusterTls(ca: string | undefined): ClusterOptions {
  return {
    natMap(key) {
      const address = addressOf(key);
      return { ...address, tls: tlsFor(address.host, ca) };
    },
  };
}

export function sentinelTls(ca: string | undefined): Omit<RedisOptions, "replyMapping"> {
  // ioredis has one set of TLS options for all sentinels, so this reaches a private method.
  const Base = SentinelConnector as unknown as new (
    options: unknown,
  ) => { connectToSentinel(sentinel: Address, options?: object): Redis };
  class Connector extends Base {
    override connectToSentinel(sentinel: Address, options?: object): Redis {
      return super.connectToSentinel(sentinel, { ...options, tls: tlsFor(sentinel.host, ca) });
    }
  }
  return {
    Connector: Connector as unknown as RedisOptions["Connector"],
    enableTLSForSentinelMode: true,
    tls: {},
    natMap(key) {
      const address = addressOf(key);
      return { ...address, ...tlsFor(address.host, ca) };
    },
  };
}

/** ioredis writes HOST:PORT, with no brackets around an IPv6 address. */
function addressOf(key: string): Address {
  const colon = key.lastIndexOf(":");
  return { host: key.slice(0, colon), port: Number(key.slice(colon + 1)) };
}
