import { setImmediate } from "node:timers/promises";
import { Subscription } from "@muster/runtime";
import fc from "fast-check";
import { expect, test } from "vitest";
import { OrderFeed } from "./order-feed.ts";

const events = ["queued here", "queued elsewhere", "offered", "answered", "stalls", "flows"] as const;

test("sends each order once and in order, however offers, reads and a slow publisher interleave", async () => {
  const property = fc.asyncProperty(fc.array(fc.constantFrom(...events), { maxLength: 40 }), async (script) => {
    const [queued, sent, offers, answers] = [[], [], [], []];
    const [subscription, ended] = [new Subscription(), new AbortController()];
    let backlog = 0;
    const send = ({ dispatches }) => void sent.push(...dispatches);
    // Redis reads at once, and its answer comes later.
    const read = (cursor) => {
      const ids = queued.slice(queued.indexOf(cursor) + 1);
      const page = { ids, dispatches: ids, cursor: ids.at(-1) ?? cursor, more: false };
      return new Promise((resolve) => answers.push(() => resolve(page)));
    };
    const stream = { signal: ended.signal, send, write: async (page) => send(page), backlog: () => backlog };
    const feed = new OrderFeed(read, subscription, stream);
    feed.run().catch(() => {});

    async function apply(event) {
      const [after = "0-0", id] = [queued.at(-1), `${queued.length + 1}-0`];
      if (event.startsWith("queued")) queued.push(id);
      if (event === "queued here") offers.push(() => feed.offer(after, id, id));
      if (event === "queued elsewhere") subscription.notify();
      if (event === "offered") offers.pop()?.();
      if (event === "answered") answers.shift()?.();
      if (event === "stalls" || event === "flows") backlog = Number(event === "stalls");
      await setImmediate();
    }
    for (const event of script) await apply(event);
    while (offers.length + answers.length > 0) await apply(offers.length > 0 ? "offered" : "answered");
    ended.abort();
    expect([sent, feed.takeDelivered()]).toEqual([queued, queued]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
