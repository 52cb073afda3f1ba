import { randomUUID } from "node:crypto";
import { MusterError } from "@muster/protocol";
import type { Handlers, Wakeups } from "@muster/runtime";
import type { RelayStore } from "./relay-store.ts";

/**
 * Serves one publisher's stream. Any trouble ends it: the publisher then opens another and attaches
 * its agents again, which settles every run whose order or report may have gone missing.
 */
export function relayHandler(store: RelayStore, wakeups: Wakeups): Handlers<"JobResultService">["Relay"] {
  return async (requests, call) => {
    const lease = randomUUID();
    const subscription = wakeups.subscribe(lease, call.signal);
    const delivered: string[] = [];

    async function deliverOrders(): Promise<never> {
      for (let cursor = "0-0", more = false; ; ) {
        if (!more) await subscription.wait(call.signal);
        if (subscription.interrupted) throw new MusterError("UNAVAILABLE", "the connection to Redis was interrupted");
        const page = await store.readOrders(lease, cursor);
        if (page.dispatches.length > 0) await call.write({ dispatches: page.dispatches });
        delivered.push(...page.ids);
        ({ cursor, more } = page);
      }
    }
    deliverOrders().catch(call.fail);

    try {
      let opening = true;
      for await (const request of requests) {
        const acks = await store.exchange({ lease, opening, delivered: delivered.splice(0) }, request);
        call.send({ stored: { acks } });
        opening = false;
      }
    } finally {
      // If Redis is away, the lease runs out by itself.
      await store.giveUp(lease).catch(() => {});
    }
  };
}
