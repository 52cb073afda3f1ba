import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { connect } from "node:http2";
import { join } from "node:path";
import { sleep } from "@muster/base";
import { initMesh } from "@muster/context";
import { MusterError } from "@muster/protocol";
import { authorize, Gatekeeper, readIdentity, Server } from "@muster/runtime";
import { Channel, formatAddress } from "@muster/transport";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../support/muster.ts";

async function serve(handlers: object) {
  const dir = scratchDir();
  await initMesh({ dir, address: { host: "127.0.0.1", port: 1 }, hosts: [] });
  const identity = readIdentity(join(dir, "job-result"));
  const logged: string[] = [];
  const server = new Server({
    name: "job-result",
    identity,
    apis: { JobResultService: handlers },
    gatekeeper: new Gatekeeper(async () => ({ uid: "u", name: "n", role: "ROLE_ADMIN" })),
    maxRequestBytes: 1024,
    log: pino({}, { write: (line) => logged.push(line) }),
  });
  const address = formatAddress(await server.listen({ host: "127.0.0.1", port: 0 }));
  const channel = new Channel({ address, service: "job-result", ca: identity.ca, token: "t" });
  onTestFinished(async () => {
    channel.close();
    await server.close(0);
    rmSync(dir, { recursive: true });
  });
  return { server, logged, address, identity, jobs: channel.stub("JobResultService") };
}

test("a handler that throws fails its own call and nothing else", async () => {
  const { jobs, logged } = await serve({
    GetJob: () => {
      throw new TypeError("a private detail");
    },
    CancelJob: async () => Promise.reject(new MusterError("ABORTED", "naïve\nreason")),
    ListJobs: async () => ({ nextPageToken: "fine" }),
    async *WatchJob() {
      yield { events: [{ agent: "first" }] };
      throw new RangeError("later");
    },
  });
  await expect(jobs.GetJob({})).rejects.toMatchObject({
    code: "INTERNAL",
    message: expect.not.stringContaining("private"),
  });
  await expect(jobs.CancelJob({})).rejects.toMatchObject({ code: "ABORTED", message: "naïve\nreason" });
  const watch = jobs.WatchJob({});
  expect((await watch.next()).value.events[0].agent).toBe("first");
  await expect(watch.next()).rejects.toMatchObject({ code: "INTERNAL" });
  expect([await jobs.ListJobs({}), logged.join()]).toMatchObject([
    { nextPageToken: "fine" },
    expect.stringContaining("a private detail"),
  ]);
});

test("a stream that outlasts the drain ends with UNAVAILABLE", async () => {
  const { jobs, server } = await serve({
    async *WatchJob(_request, { signal }) {
      yield {};
      await sleep(600_000, signal);
    },
  });
  const watch = jobs.WatchJob({});
  await watch.next();
  await server.close(50);
  await expect(watch.next()).rejects.toMatchObject({
    code: "UNAVAILABLE",
    message: "the job-result service is stopping",
  });
});

test("a client refuses a service other than the one that it dialled", async () => {
  const { address, identity } = await serve({ ListJobs: async () => ({}) });
  const channel = new Channel({ address, service: "publisher", ca: identity.ca, token: "t" });
  onTestFinished(() => channel.close());
  await expect(channel.stub("JobResultService").ListJobs({})).rejects.toThrow(/publisher\.muster\.internal/);
});

test("opens its flow-control windows, so that an upload is not held to 64 KiB a round trip", async () => {
  const { address, identity } = await serve({});
  const session = connect(`https://${address}`, { ca: identity.ca, servername: "localhost" });
  onTestFinished(() => void session.destroy());
  await expect
    .poll(() => [session.remoteSettings.initialWindowSize, session.state.remoteWindowSize], { timeout: 20_000 })
    .toEqual([2 ** 22, 2 ** 22]);
});

test("lets more connections wait than Node would, so that a returning fleet is not turned away", async () => {
  const { address } = await serve({});
  const crowd = `let left = 700;
    for (let i = 0; i < 700; i++) net.connect(${address.split(":")[1]}, "127.0.0.1", () => --left || process.exit())`;
  // While this runs, the server accepts none of them.
  expect(spawnSync(process.execPath, ["-e", crowd], { timeout: 20_000 }).status).toBe(0);
});

test("an RPC that is missing from the table is refused", () => {
  const admin = { kind: "token", uid: "u", name: "n", role: "admin" } as const;
  for (const rpc of ["DropEverything", "constructor"])
    expect(() => authorize("JobResultService", rpc, admin)).toThrow("is open to nobody");
});
