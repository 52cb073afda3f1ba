import { expect, test } from "vitest";
import { Flow } from "./flow.ts";

const frame = (offset: number) => ({ offset, data: Buffer.alloc(10) });

test("the sender hears only of bytes that were consumed, have passed, and need not be held", async () => {
  const acks: number[] = [];
  let holdAt = 10;
  const flow = new Flow(
    0,
    (ack) => acks.push(ack),
    (ack) => Math.min(ack, holdAt),
  );
  flow.acknowledge(25);
  expect(acks).toEqual([]);
  for (const offset of [0, 10]) await flow.pass(frame(offset), async () => {});
  expect(acks).toEqual([10]);
  holdAt = Number.POSITIVE_INFINITY;
  flow.acknowledge();
  await flow.pass(frame(20), async () => {});
  expect(acks).toEqual([10, 20, 25]);
});

test("bytes that are repeated after a resume count once, and those that skip ahead not at all", async () => {
  const flow = new Flow(20, () => {});
  for (const offset of [10, 20, 1e12]) await flow.pass(frame(offset), async () => {});
  expect(flow.bytes).toBe(30);
});

test("frames that come before the agent has said how far it had got count once it has", async () => {
  const flow = new Flow(0, () => {});
  await flow.pass(frame(20), async () => {});
  expect(flow.bytes).toBe(0);
  flow.reached(20);
  expect(flow.bytes).toBe(30);
});
