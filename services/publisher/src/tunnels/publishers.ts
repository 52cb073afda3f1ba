import { networkInterfaces } from "node:os";
import type { ServiceScope } from "@muster/runtime";
import { type Channel, formatAddress, parseAddress, type Stub } from "@muster/transport";
import { LRUCache } from "lru-cache";

/** The mesh's publishers, as this one reaches them. */
export class Publishers {
  readonly #scope: ServiceScope;
  /** Closing a channel lets its calls finish. */
  readonly #channels = new LRUCache<string, Channel>({ max: 64, dispose: (channel) => channel.close() });
  #ownAddress = "";

  constructor(scope: ServiceScope) {
    this.#scope = scope;
    scope.onClose(() => this.#channels.clear());
  }

  /** Where the others reach this one. Empty until it listens. */
  get ownAddress(): string {
    const { address, config } = this.#scope;
    if (address === undefined || this.#ownAddress !== "") return this.#ownAddress;
    const host = ["0.0.0.0", "::"].includes(address.host) ? firstAddress() : address.host;
    this.#ownAddress = formatAddress(parseAddress(config.tunnels.advertiseAddress ?? host, address.port));
    return this.#ownAddress;
  }

  at(address: string): Stub<"TunnelPeerService"> {
    return this.channelTo(address).stub("TunnelPeerService");
  }

  channelTo(address: string): Channel {
    const channel = this.#channels.get(address) ?? this.#scope.dial("publisher", address);
    this.#channels.set(address, channel);
    return channel;
  }
}

function firstAddress(): string {
  const addresses = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  const routable = addresses.filter(({ internal, scopeid }) => !internal && !scopeid);
  return (routable.find(({ family }) => family === "IPv4") ?? routable[0])?.address ?? "127.0.0.1";
}
