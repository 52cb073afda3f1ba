import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:http2";
import { connect as connectTcp, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { sleep } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { Channel, parseAddress } from "@muster/transport";
import { expect, onTestFinished, test } from "vitest";
import { serveAlone } from "../../../../test/support/lone-service.ts";

test("a handler that throws fails its own call and nothing else", async () => {
  const { jobs, logged } = await serveAlone({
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
  const { jobs, server } = await serveAlone({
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
  const { address, identity } = await serveAlone({ ListJobs: async () => ({}) });
  const channel = new Channel({ address, service: "publisher", ca: identity.ca, token: "t" });
  onTestFinished(() => channel.close());
  await expect(channel.stub("JobResultService").ListJobs({})).rejects.toThrow(/publisher\.muster\.internal/);
});

test("opens its flow-control windows, so that an upload is not held to 64 KiB a round trip", async () => {
  const { address, identity } = await serveAlone({});
  const session = connect(`https://${address}`, { ca: identity.ca, servername: "localhost" });
  onTestFinished(() => void session.destroy());
  await expect
    .poll(() => [session.remoteSettings.initialWindowSize, session.state.remoteWindowSize], { timeout: 20_000 })
    .toEqual([2 ** 22, 2 ** 22]);
});

test("lets more connections wait than Node would, so that a returning fleet is not turned away", async () => {
  const { address } = await serveAlone({});
  const crowd = `let left = 700;
    for (let i = 0; i < 700; i++) net.connect(${address.split(":")[1]}, "127.0.0.1", () => --left || process.exit())`;
  // While this runs, the server accepts none of them.
  expect(spawnSync(process.execPath, ["-e", crowd], { timeout: 20_000 }).status).toBe(0);
});

test("an error's reason and details reach the caller", async () => {
  const extra = { reason: "request_id_reused", details: { jobId: "j" } } as const;
  const { jobs } = await serveAlone({
    GetJob: () => Promise.reject(new MusterError("ALREADY_EXISTS", "used", extra)),
    ListJobs: () => Promise.reject(new MusterError("ABORTED", "plain")),
  });
  await expect(jobs.GetJob({})).rejects.toMatchObject({ code: "ALREADY_EXISTS", message: "used", ...extra });
  const { reason, details } = await jobs.ListJobs({}).catch((error) => error);
  expect([reason, details]).toEqual([undefined, {}]);
});

test("a caller can tell a call that was never sent from one whose connection broke", async () => {
  const sockets: Socket[] = [];
  const cutConnection = async () => {
    for (const socket of sockets) socket.destroy();
    return {};
  };
  const { address, identity } = await serveAlone({
    GetJob: cutConnection,
    async *WatchJob() {
      yield await cutConnection();
    },
  });
  const proxy = createServer((socket) => {
    const upstream = connectTcp(parseAddress(address));
    sockets.push(socket, upstream);
    pipeline(socket, upstream, socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const settings = { address: `127.0.0.1:${proxy.address().port}`, service: "job-result", ca: identity.ca, token: "t" };
  const failures = async () => {
    const errors = [];
    for (const call of [(jobs) => jobs.GetJob({}), (jobs) => jobs.WatchJob({}).next()]) {
      const channel = new Channel(settings);
      errors.push(await call(channel.stub("JobResultService")).catch(({ code, reason }) => [code, reason]));
      channel.close();
    }
    return errors;
  };
  expect(await failures()).toEqual(Array(2).fill(["UNAVAILABLE", undefined]));
  await once(proxy.close(), "close");
  expect(await failures()).toEqual(Array(2).fill(["UNAVAILABLE", "not_sent"]));
});
