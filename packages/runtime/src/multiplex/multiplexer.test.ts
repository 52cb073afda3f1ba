import { Notifier, sleep } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { expect, test } from "vitest";
import { serveAlone } from "../../../../test/support/lone-service.ts";
import { onBehalfOf } from "../calls/caller.ts";
import { callWindowBytes, FrameBatcher } from "./frames.ts";
import { Multiplexer } from "./multiplexer.ts";

const viewer = { kind: "token", uid: "u", name: "zoë", role: "viewer" } as const;
const forViewer = { metadata: onBehalfOf(viewer, "10.0.0.1:5") };

async function multiplexed(handlers: object) {
  const service = await serveAlone(handlers);
  const rpcs = ["GetJob", "ListJobs", "CancelJob", "WatchJob"] as const;
  return { ...service, jobs: new Multiplexer(service.dialAs("publisher")).stub("JobResultService", rpcs) };
}

test("sends the frames of one turn of the event loop as one message", async () => {
  const messages: number[][] = [];
  const batcher = new FrameBatcher<number>((frames) => messages.push(frames));
  batcher.add(1);
  batcher.add(2);
  await new Promise(setImmediate);
  batcher.add(3);
  await new Promise(setImmediate);
  expect(messages).toEqual([[1, 2], [3]]);
});

test("answers each call by itself, in whatever order they end", async () => {
  const secondEnded = new Notifier();
  const { jobs } = await multiplexed({
    GetJob: ({ jobId }) => secondEnded.wait().then(() => ({ job: { id: jobId } })),
    ListJobs: async (_, { caller, address }) => ({ nextPageToken: `${caller.name} ${address}` }),
  });
  const first = jobs.GetJob({ jobId: "first" }, forViewer);
  expect(await jobs.ListJobs({}, forViewer)).toMatchObject({ nextPageToken: "zoë 10.0.0.1:5" });
  secondEnded.notify();
  expect(await first).toMatchObject({ job: { id: "first" } });
});

test("checks each call's access, and lets only the publisher open the stream", async () => {
  const { jobs, dialAs } = await multiplexed({ CancelJob: async () => ({}), ListJobs: async () => ({}) });
  await expect(jobs.CancelJob({}, forViewer)).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  const asFile = new Multiplexer(dialAs("file")).stub("JobResultService", ["ListJobs"]);
  await expect(asFile.ListJobs({}, forViewer)).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
});

test("carries an error's code, sentence, reason and details", async () => {
  const extra = { reason: "request_id_reused", details: { jobId: "j" } } as const;
  const { jobs } = await multiplexed({
    GetJob: () => Promise.reject(new MusterError("ALREADY_EXISTS", "used", extra)),
  });
  await expect(jobs.GetJob({}, forViewer)).rejects.toMatchObject({ code: "ALREADY_EXISTS", message: "used", ...extra });
});

test("a watcher that stalls holds one window, blocks no other call, and ends its handler by leaving", async () => {
  const piece = "x".repeat(callWindowBytes / 8);
  let [sent, hasEnded] = [0, false];
  const { jobs } = await multiplexed({
    ListJobs: async () => ({}),
    async *WatchJob() {
      try {
        for (; ; sent++) yield { job: { id: piece } };
      } finally {
        hasEnded = true;
      }
    },
  });
  const watch = jobs.WatchJob({}, forViewer);
  await watch.next();
  for (let i = 0; i < 5; i++) await jobs.ListJobs({}, forViewer);
  expect(sent).toBeLessThanOrEqual(8);
  for (let i = 0; i < 30; i++) expect((await watch.next()).done).toBe(false);
  await watch.return();
  await expect.poll(() => hasEnded).toBe(true);
});

test("gives up on a call that is not answered in time, and cancels it", async () => {
  let handlersSignal: AbortSignal | undefined;
  const { jobs } = await multiplexed({
    GetJob: (_, { signal }) => {
      handlersSignal = signal;
      return sleep(600_000, signal);
    },
  });
  await expect(jobs.GetJob({}, { ...forViewer, timeoutMs: 20 })).rejects.toMatchObject({ code: "UNAVAILABLE" });
  await expect.poll(() => handlersSignal?.aborted, { timeout: 20_000 }).toBe(true);
});

test("a stopping service answers the calls in flight", async () => {
  const [begun, mayEnd] = [new Notifier(), new Notifier()];
  const { jobs, server } = await multiplexed({
    ListJobs: () => {
      begun.notify();
      return mayEnd.wait().then(() => ({ nextPageToken: "done" }));
    },
  });
  const call = jobs.ListJobs({}, forViewer);
  await begun.wait();
  const closed = server.close(600_000);
  mayEnd.notify();
  expect(await call).toMatchObject({ nextPageToken: "done" });
  await closed;
  await expect(jobs.ListJobs({}, forViewer)).rejects.toMatchObject({ code: "UNAVAILABLE" });
});
