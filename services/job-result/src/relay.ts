import { randomUUID } from "node:crypto";
import type { DispatchInit } from "@muster/protocol";
import type { Handlers, Wakeups } from "@muster/runtime";
import { OrderFeed } from "./order-feed.ts";
import type { RelayStore } from "./relay-store.ts";

/** The publishers' streams that this replica serves. */
export class Relays {
  readonly #store: RelayStore;
  readonly #wakeups: Wakeups;
  /** By lease. */
  readonly #feeds = new Map<string, OrderFeed>();

  constructor(store: RelayStore, wakeups: Wakeups) {
    this.#store = store;
    this.#wakeups = wakeups;
  }

  get leases(): string[] {
    return [...this.#feeds.keys()];
  }

  /** See `OrderFeed.offer`. If the stream has ended, the next one repeats the order. */
  offer(lease: string, after: string, id: string, dispatch: DispatchInit): void {
    this.#feeds.get(lease)?.offer(after, id, dispatch);
  }

  /** For when a script may have queued an order, and its reply was lost. */
  lookForOrders(): void {
    for (const feed of this.#feeds.values()) feed.look();
  }

  /**
   * Serves one publisher's stream. Any trouble ends it: the publisher then opens another and attaches
   * its agents again, which settles every run whose order or report may have gone missing.
   */
  readonly serve: Handlers<"JobResultService">["Relay"] = async (requests, call) => {
    const lease = randomUUID();
    const read = (cursor: string) => this.#store.readOrders(lease, cursor);
    const feed = new OrderFeed(read, this.#wakeups.subscribe(lease, call.signal), call);
    this.#feeds.set(lease, feed);
    feed.run().catch(call.fail);

    try {
      let opening = true;
      for await (const request of requests) {
        const acks = await this.#store.exchange({ lease, opening, delivered: feed.takeDelivered() }, request);
        call.send({ stored: { acks } });
        opening = false;
      }
    } finally {
      this.#feeds.delete(lease);
      // If Redis is away, the lease runs out by itself.
      await this.#store.giveUp(lease).catch(() => {});
    }
  };
}
