import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { describe, expect, test } from "vitest";
import { Marker, only, sh, sharedMesh, untilRun } from "../support/fixtures.ts";
import { TcpProxy } from "../support/network.ts";

// These wait out the real keepalive and the default grace, so they run side by side.
const mesh = sharedMesh({ agents: ["patient", "frozen"] });

describe.concurrent("a silent link", () => {
  test("is noticed on both sides; the run is lost, and then the truth replaces that", async ({ onTestFinished }) => {
    const tcpProxy = await TcpProxy.to(mesh().ports.publisher);
    onTestFinished(() => tcpProxy.close());
    const agent = await mesh().startAgent("cut-off", "--server", tcpProxy.address);
    const [log, gate, never] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
    const job = sh(mesh(), "cut-off", `${log.add()}; echo 1; ${gate.wait}; echo 2`);
    await untilRun(mesh(), await job.id, "cut-off", "running");

    tcpProxy.silence();
    const swallowed = sh(mesh(), "cut-off", never.add());
    gate.open();
    expect([(await only(job)).status, (await only(swallowed)).status]).toEqual(["lost", "lost"]);
    expect(agent.stderr).toContain("not connected");

    tcpProxy.restore();
    await untilRun(mesh(), await job.id, "cut-off", "succeeded");
    await untilRun(mesh(), await swallowed.id, "cut-off", "unreachable");
    expect([(await only(job)).stdout, log.lines.length, never.lines]).toEqual(["1\n2\n", 1, []]);
    expect((await mesh().client.job(await job.id)).state).toBe("succeeded");
  });

  test("is what a frozen agent looks like, and a live watcher hears both results", async () => {
    const [gate, rest] = [new Marker(mesh()), new Marker(mesh())];
    const job = sh(
      mesh(),
      "L@frozen,patient",
      `if [ $MUSTER_MEMBER_ID = frozen ]; then ${gate.wait}; echo thawed; else ${rest.wait}; fi`,
    );
    await untilRun(mesh(), await job.id, "frozen", "running");
    mesh().agents.get("frozen")?.signal("SIGSTOP");
    gate.open();

    const heard = [];
    for await (const { agent, status, stdout } of job) {
      heard.push([agent, status, stdout]);
      if (status === "lost") mesh().agents.get("frozen")?.signal("SIGCONT");
      else rest.open();
    }
    expect(heard).toEqual([
      ["frozen", "lost", undefined],
      ["frozen", "succeeded", "thawed\n"],
      ["patient", "succeeded", ""],
    ]);
  });

  test("is not what a silent command looks like, however long", async () => {
    const { code, stdout } = await mesh().muster("sh", "patient", "sleep 32; echo done");
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^patient: succeeded\n {2}done\n/)]);
  });
});

test.concurrent("an agent that restarts behind a dead link is no clone, and is back before its run is lost", async ({
  onTestFinished,
}) => {
  const tcpProxy = await TcpProxy.to(mesh().ports.publisher);
  onTestFinished(() => tcpProxy.close());
  const first = await mesh().startAgent("restarted", "--server", tcpProxy.address);
  const gate = new Marker(mesh());
  const started = new Marker(mesh());
  const job = sh(mesh(), "restarted", `${started.add()}; ${gate.wait}`);
  await started.untilLines();
  tcpProxy.silence();
  await first.stop("SIGKILL");
  await mesh()
    .spawnAgent("restarted", "--server", mesh().address)
    .prints(/"connected"|the mesh has a stream/);
  expect((await mesh().client.members("restarted")).members[0]?.cloneAddress).toBeUndefined();
  gate.open();
  expect((await only(job)).status).toBe("succeeded");
});

test.concurrent("an agent waits longer each time for a mesh that takes its connection and is slow to greet it", async ({
  onTestFinished,
}) => {
  await (await mesh().startAgent("queued")).stop();
  const taken: Socket[] = [];
  const busy = createServer((near) => {
    taken.push(near.on("error", () => {}));
    const pass = () => near.pipe(connect(mesh().ports.publisher, "127.0.0.1").on("error", () => {})).pipe(near);
    setTimeout(pass, 22_000).unref();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void busy.close());
  await once(busy, "listening");
  const agent = mesh().spawnAgent("queued", "--server", `127.0.0.1:${(busy.address() as AddressInfo).port}`);
  await agent.prints(/"connected"/, 80_000);
  expect(taken).toHaveLength(2);
  await agent.stop();
});
