import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import type { Exchange } from "./exchange.ts";
import { JsonWebSocket } from "./web-socket.ts";

const never = new AbortController().signal;

/** Both ends of a socket on loopback. Only the heartbeat's clock is the test's. */
async function pair(autoPong: boolean) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const client = new WebSocket(`ws://127.0.0.1:${(server.address() as AddressInfo).port}`, { autoPong });
  const [request, socket, head] = await once(server, "upgrade");
  const accepted = JsonWebSocket.accept({ request } as Exchange, { socket, head });
  await once(client, "open");
  onTestFinished(() => {
    vi.useRealTimers();
    client.terminate();
    server.close();
  });
  /** Passes 4 s, and returns the message that the caller gets for it. */
  async function beat(): Promise<string> {
    const message = once(client, "message");
    vi.advanceTimersByTime(4000);
    return String((await message)[0]);
  }
  return { client, accepted, beat, socket: socket as Socket };
}

test("a caller that answers no ping is dropped within 16 s", async () => {
  const { client, beat } = await pair(false);
  for (let beats = 0; beats < 3; beats++) expect(await beat()).toBe("{}");
  vi.advanceTimersByTime(4000);
  expect((await once(client, "close"))[0]).toBe(1006);
});

test("a caller that only answers pings stays", async () => {
  const { client, beat } = await pair(true);
  for (let beats = 0; beats < 8; beats++) {
    expect(await beat()).toBe("{}");
    // Its answer is ahead of this ping.
    client.ping();
    await once(client, "pong");
  }
});

test("a caller is not read while its messages wait, and is not dropped for that silence", async () => {
  const { client, accepted, beat, socket } = await pair(true);
  const paused = once(socket, "pause");
  for (let n = 0; n < 100; n++) client.send(JSON.stringify({ n, padding: "x".repeat(8000) }));
  await paused;
  for (let beats = 0; beats < 8; beats++) expect(await beat()).toBe("{}");
  for (let n = 0; n < 100; n++) expect(await accepted.read(never)).toMatchObject({ n });
});
