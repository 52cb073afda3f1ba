import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { Server } from "node:tls";
import { mayWaitProtocol } from "@muster/transport";
import { expect, onTestFinished, test, vi } from "vitest";
import { until } from "../../../../test/support/process.ts";
import { queueAgentsHandshakes } from "./handshake-queue.ts";

/** Turns of the event loop pass only when the test says so. */
async function setUp() {
  vi.useFakeTimers({ toFake: ["setImmediate"] });
  const [greeted, accepted]: [string[], Socket[]] = [[], []];
  const server = createServer((socket) => greeted.push(String(socket.read()).replace(mayWaitProtocol, "")));
  queueAgentsHandshakes(server as Server);
  server.on("connection", (socket) => accepted.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    vi.useRealTimers();
    for (const socket of accepted) socket.destroy();
    server.close();
  });
  async function arrive(hello: string): Promise<Socket> {
    const count = accepted.length;
    const socket = connect((server.address() as AddressInfo).port, "127.0.0.1").on("error", () => {});
    socket.write(hello);
    await until("the hello to be read", () => accepted[count]?.bytesRead);
    return socket;
  }
  return { greeted, accepted, arrive };
}

test("a caller is greeted before the agents that came first, and they then one at a time", async () => {
  const { greeted, arrive } = await setUp();
  for (const name of ["a", "b", "c"]) await arrive(name + mayWaitProtocol);
  await arrive("caller");
  expect(greeted).toEqual(["caller"]);
  vi.runOnlyPendingTimers();
  vi.runOnlyPendingTimers();
  expect(greeted).toEqual(["caller", "a"]);
  vi.runAllTimers();
  expect(greeted).toEqual(["caller", "a", "b", "c"]);
});

test("an agent that gives up costs no handshake, and one whose hello comes in parts loses none", async () => {
  const { greeted, accepted, arrive } = await setUp();
  (await arrive(`gone${mayWaitProtocol}`)).destroy();
  await once(accepted[0], "close");
  (await arrive(`first${mayWaitProtocol}`)).write(" second");
  await until("its handshake", () => greeted.length);
  vi.runAllTimers();
  expect(greeted).toEqual(["first second"]);
});

test("agents get in though connections never stop coming", async () => {
  const { greeted, arrive } = await setUp();
  await arrive(`agent${mayWaitProtocol}`);
  for (let i = 0; i < 25; i++) {
    await arrive("caller");
    vi.runOnlyPendingTimers();
  }
  expect(greeted).toContain("agent");
});
