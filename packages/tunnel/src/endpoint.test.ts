import { setImmediate } from "node:timers/promises";
import { limits } from "@muster/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Endpoint } from "./endpoint.ts";

const windowBytes = 16;

test("whenever the link breaks, the reader gets each byte once, and the writer stays within the window", async () => {
  const step = fc.constantFrom("deliver", "deliver", "answer", "read", "read", "break");
  const writes = fc.array(fc.uint8Array({ minLength: 1, maxLength: 40 }), { maxLength: 8 });
  const property = fc.asyncProperty(writes, fc.array(step, { maxLength: 80, size: "max" }), async (chunks, steps) => {
    const [writer, reader] = [new Endpoint(windowBytes), new Endpoint(windowBytes)];
    const [forward, back, read] = [[], [], []];
    const frames = reader.receive();
    let [isReading, hasEof] = [false, false];
    const actions = {
      deliver: () => forward.length > 0 && reader.accept(forward.shift()),
      answer: () => back.length > 0 && writer.accept({ offset: 0, ...back.shift() }),
      read() {
        if (isReading) return;
        isReading = true;
        frames.next().then(({ value }) => {
          isReading = false;
          expect(hasEof && value).toBeFalsy();
          hasEof ||= value?.eof;
          read.push(...(value?.data ?? []));
        });
      },
      break() {
        forward.length = back.length = 0;
        writer.attach((frame) => {
          expect(frame.offset + (frame.data?.length ?? 0) - read.length).toBeLessThanOrEqual(windowBytes);
          forward.push(frame);
        });
        reader.attach((frame) => back.push(frame));
      },
    };
    actions.break();
    void (async () => {
      for (const chunk of chunks) await writer.write(Buffer.from(chunk));
      writer.writeLast({ eof: true });
    })();
    for (const name of steps) await setImmediate(actions[name]());
    for (let round = 0; !hasEof && round < 1000; round++) {
      for (const name of ["deliver", "read", "answer"]) await setImmediate(actions[name]());
    }
    for (const end of [writer, reader]) end.close();
    expect([hasEof, read]).toEqual([true, chunks.flatMap((chunk) => [...chunk])]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a writer of single bytes waits after a bounded number of frames", async () => {
  const endpoint = new Endpoint(limits.tunnelWindowBytes);
  let sent = 0;
  endpoint.attach(() => sent++);
  for (let i = 0; i < limits.tunnelWindowFrames + 10; i++) void endpoint.write(Buffer.from("x"));
  await setImmediate();
  expect(sent).toBe(limits.tunnelWindowFrames);
});

const data = (offset: number, length: number) => ({ offset, data: Buffer.alloc(length) });

test.each([
  ["a gap", [data(0, 2), data(3, 1)], /offset 3, where 2 is next/],
  ["more than the window", [data(0, 16), data(16, 1)], /more than the window/],
  ["data after the end", [{ offset: 0, eof: true }, data(0, 1)], /after the end/],
  ["an end that skips data", [{ offset: 5, eof: true }], /offset 5, where 0 is next/],
  ["an acknowledgement of what was not sent", [{ offset: 0, ack: 1 }], /acknowledges 1 bytes/],
])("%s is refused", (_name, frames, message) => {
  const endpoint = new Endpoint(windowBytes);
  expect(() => frames.map((frame) => endpoint.accept(frame))).toThrow(message);
});
