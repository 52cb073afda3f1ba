import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";

/** A relay that holds back the first write with `marker` in it and hangs up, as a partition can. */
async function delayOneWrite(port: number, marker: string) {
  let deliver: (() => Promise<unknown>) | undefined;
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) socket.on("error", () => {});
    far.pipe(near);
    near.on("end", () => far.end());
    near.on("data", (chunk) => {
      if (deliver || !chunk.includes(marker)) return void far.write(chunk);
      deliver = () => once(far.end(chunk).resume(), "close");
      far.unpipe(near);
      near.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { port: (server.address() as AddressInfo).port, deliver: () => deliver?.() };
}

test("keeps an agent reachable when its attachment to a broken stream reaches Redis late", async () => {
  const serve = ["--grace", "2s"];
  const mesh = await TestMesh.start({ split: true, serve });
  onTestFinished(() => mesh.stop());
  const relay = await delayOneWrite(mesh.redis.port, '"attachments":[{');
  await mesh.services.get("job-result")?.stop("SIGKILL");
  serve.push("--redis", `redis://127.0.0.1:${relay.port}`);
  await mesh.startService("job-result");
  await mesh.startAgent("a");
  const ping = async () => (await mesh.client.run("a", "test.ping").results())[0]?.status;
  await until("the second attachment", async () => (await ping()) === "succeeded");

  expect(await relay.deliver()).toBeDefined();

  expect([await ping(), await ping()]).toEqual(["succeeded", "succeeded"]);
});
