import { expect, test } from "vitest";
import { gather } from "./chunks.ts";
import { FileClient, shortCallBytes } from "./file-client.ts";

const options = { signal: new AbortController().signal, retryMs: 0, resumeMs: 0 };

const sending = (text: string) => ({
  async *Fetch() {
    yield { data: Buffer.from(text), deflated: false };
  },
});

test("only a short fetch takes the connection that is already open, and only while there is one", async () => {
  let connected = sending("open");
  const client = new FileClient(sending("own"), { ...options, connected: () => connected });
  const route = async (length?: number) => {
    for await (const chunk of client.fetch("hash", 0, length)) return String(chunk);
  };
  expect([await route(shortCallBytes), await route(shortCallBytes + 1), await route()]).toEqual(["open", "own", "own"]);
  connected = undefined;
  expect(await route(shortCallBytes)).toBe("own");
});

test("takes no more than it asked for", async () => {
  const fetched = gather(new FileClient(sending("too long"), options).fetch("hash", 0, 3), 100);
  await expect(fetched).rejects.toMatchObject({ code: "DATA_LOSS" });
});
