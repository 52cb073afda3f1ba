import { type DispatchInit, MusterError, type RelayResponseInit } from "@muster/protocol";
import type { BidiCall, Subscription } from "@muster/runtime";
import { isAfter } from "./event-reader.ts";
import type { OrderPage } from "./relay-store.ts";

type Stream = Pick<BidiCall<RelayResponseInit>, "signal" | "send" | "write" | "backlog">;

/** Sends one publisher the orders that are queued for its lease, each once and in their order. */
export class OrderFeed {
  readonly #read: (cursor: string) => Promise<OrderPage>;
  readonly #subscription: Subscription;
  readonly #stream: Stream;
  readonly #delivered: string[] = [];
  #cursor = "0-0";
  #isReading = false;

  constructor(read: (cursor: string) => Promise<OrderPage>, subscription: Subscription, stream: Stream) {
    this.#read = read;
    this.#subscription = subscription;
    this.#stream = stream;
  }

  /** The ids of the orders that have been sent since the last call. */
  takeDelivered(): string[] {
    return this.#delivered.splice(0);
  }

  look(): void {
    this.#subscription.notify();
  }

  /**
   * Takes an order that this replica has just queued behind the entry `after`. If it is the next one and the publisher
   * keeps up, it is sent at once. Otherwise it is read with the others.
   */
  offer(after: string, id: string, dispatch: DispatchInit): void {
    if (!isAfter(id, this.#cursor)) return;
    if (this.#isReading || isAfter(after, this.#cursor) || this.#stream.backlog() > 0) {
      this.look();
      return;
    }
    this.#cursor = id;
    this.#delivered.push(id);
    this.#stream.send({ dispatches: [dispatch] });
  }

  async run(): Promise<never> {
    for (let more = false; ; ) {
      if (!more) await this.#subscription.wait(this.#stream.signal);
      if (this.#subscription.interrupted)
        throw new MusterError("UNAVAILABLE", "the connection to Redis was interrupted");
      this.#isReading = true;
      const page = await this.#read(this.#cursor);
      if (page.dispatches.length > 0) await this.#stream.write({ dispatches: page.dispatches });
      this.#delivered.push(...page.ids);
      [this.#cursor, this.#isReading, more] = [page.cursor, false, page.more];
    }
  }
}
