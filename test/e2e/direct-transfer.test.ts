import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { smallestOfferBytes } from "@muster/protocol";
import { sha256Of } from "@muster/transfer";
import { describe, expect, onTestFinished, test } from "vitest";
import { asAdmin, asAgent, dial } from "../support/callers.ts";
import { only, sharedMesh, statuses } from "../support/fixtures.ts";
import { startMuster } from "../support/muster.ts";
import { freePort, TcpProxy } from "../support/network.ts";
import { cleanEnv, until } from "../support/process.ts";
import { scratchFiles } from "../support/trees.ts";

const mesh = sharedMesh({ agents: ["a", "b"], split: true });
const { scratch, file } = scratchFiles(mesh);

/** Just large enough to go straight through. Most of it deflates to nothing, so that it is quick. */
function largeFile(): { source: string; sha256: string } {
  const content = Buffer.alloc(smallestOfferBytes);
  randomBytes(4_000_000).copy(content);
  return { source: file(content), sha256: sha256Of(content) };
}

const hashOf = (path: string): string => sha256Of(readFileSync(path));

const isStored = (sha256: string): boolean =>
  readdirSync(join(mesh().dir, "file"), { recursive: true, encoding: "utf8" }).some((path) => path.endsWith(sha256));

async function clientAt(server: string, token?: string) {
  const client = await connect({ dir: mesh().dir, server, token });
  onTestFinished(() => client.close());
  return client;
}

async function grantOf(jobId: string): Promise<string> {
  return (await dial(mesh(), asAdmin(mesh())).stub("JobResultService").GetJob({ jobId })).job.grantId;
}

/** A caller whose link stops carrying anything a quarter of the way through the file. */
async function stallingCaller() {
  const link = await TcpProxy.to(mesh().ports.publisher);
  link.silentAtBytes = 1_000_000;
  const client = await clientAt(link.address);
  onTestFinished(() => link.close());
  const restore = (): void => {
    link.silentAtBytes = Number.POSITIVE_INFINITY;
    link.restore();
  };
  return { client, restore, stalled: () => until("a stall", () => link.forwardedBytes >= link.silentAtBytes) };
}

test("a push to one member is not stored, and is a job like any other that needs no right but file.push", async () => {
  const { source, sha256 } = largeFile();
  const scope = { target: "a", functions: ["file.push"] };
  const client = await clientAt(
    mesh().address,
    await mesh().client.tokens.createApi({ name: "ci", role: "operator", scope }),
  );
  const copy = join(scratch(), "copy");
  const job = client.push("a", source, copy);

  const jobId = await job.id;
  // Whoever has the id may leave.
  expect([hashOf(copy), isStored(sha256)]).toEqual([sha256, false]);
  expect((await only(job)).value).toMatchObject({ written: 1, transferred: smallestOfferBytes });
  expect((await mesh().client.history("a")).runs).toHaveLength(1);
  expect((await mesh().client.audit({ job: jobId }).next()).value).toMatchObject({ action: "Run" });

  expect((await only(client.push("a", source, copy))).value).toMatchObject({ changed: false });
  expect(isStored(sha256)).toBe(false);
});

test("a pull from one member is not stored, and can be read twice", async () => {
  const { source, sha256 } = largeFile();
  const job = mesh().client.pull("a", source, scratch());
  const { value } = await only(job);
  expect([value.written, hashOf(value.path), isStored(sha256)]).toEqual([1, sha256, false]);
  expect((await only(job)).status).toBe("succeeded");
});

test("a caller that has left a pull's loop takes no offer, and can still read the result later", async () => {
  const { source, sha256 } = largeFile();
  const into = scratch();
  const job = mesh().client.pull("a", source, into, { splayMs: 1000 });
  for await (const _ of job.events()) break;
  await mesh()
    .client.watch(await job.id)
    .results();
  expect([readdirSync(into), isStored(sha256)]).toEqual([[], true]);
  expect(hashOf((await only(job)).value.path)).toBe(sha256);
});

describe("once a pull's run has ended", () => {
  test("a repeated request fails, and does not wait for a file that was never stored", async () => {
    const { source } = largeFile();
    const pull = () => only(mesh().client.pull("a", source, scratch(), { requestId: "pulled" }));
    expect((await pull()).status).toBe("succeeded");
    expect(await pull()).toMatchObject({ status: "failed", reason: "download_failed" });
  });

  test("a member cannot hold up the caller with an offer that it never answers", async () => {
    const job = mesh().client.pull("L@a,b", file("small"), scratch());
    await mesh()
      .client.watch(await job.id)
      .results();
    const delivery = { grantId: await grantOf(await job.id), memberId: "a" };
    const terms = { delivery, sha256: sha256Of(Buffer.from("small")), resumed: true };
    const files = dial(mesh(), asAgent(mesh(), "a")).stub("FileService");
    const { send, responses } = files.Offer();
    send({ terms });
    // The offer is open by the time that this has made the same trip.
    await files.RenewOffer({ terms });
    expect(await statuses(job)).toEqual({ a: "succeeded", b: "succeeded" });
    expect((await responses.next()).done).toBe(true);
  });
});

test.each([
  "push a --async",
  "push a --sensitive",
  "push a --timeout=1m",
  "push L@a,b",
  "pull a --store",
  "pull L@a,b",
])("`%s` goes through the store", async (command) => {
  const [verb, target, ...flags] = command.split(" ");
  const { source, sha256 } = largeFile();
  const { code } = await mesh().muster(verb, target, source, `${scratch()}/`, ...flags);
  expect([code, isStored(sha256)]).toEqual([0, true]);
});

test("a push that fails stores its file, so that the job can be retried", async () => {
  const { source, sha256 } = largeFile();
  const copy = join(scratch(), "not yet/copy");
  const job = mesh().client.push("a", source, copy);
  expect((await only(job)).status).toBe("failed");
  await only(mesh().client.run("a", "cmd.exec", { args: ["mkdir", join(copy, "..")] }));
  expect([(await only(mesh().client.retry(await job.id))).status, hashOf(copy)]).toEqual(["succeeded", sha256]);
});

test("a caller at another publisher falls back on the store, both ways", async () => {
  const port = await freePort();
  await mesh().startService("publisher", port);
  const client = await clientAt(`127.0.0.1:${port}`);
  const [pushed, pulled] = [largeFile(), largeFile()];
  const results = await Promise.all([
    only(client.push("a", pushed.source, `${scratch()}/`)),
    only(client.pull("a", pulled.source, scratch())),
  ]);
  expect(results.map(({ value }) => hashOf(value.path))).toEqual([pushed.sha256, pulled.sha256]);
  expect([isStored(pushed.sha256), isStored(pulled.sha256)]).toEqual([true, true]);
});

describe("in mid-transfer", () => {
  test("cancelling a push cancels its run, and leaves nothing", async () => {
    const into = scratch();
    const job = mesh().client.push("a", largeFile().source, `${into}/`, { onProgress: () => void job.cancel() });
    expect([await statuses(job), readdirSync(into)]).toEqual([{ a: "cancelled" }, []]);
  });

  test("a source that changes replaces nothing, and the caller is told", async () => {
    const { source } = largeFile();
    const copy = file("old");
    let hasChanged = false;
    const job = mesh().client.push("a", source, copy, {
      onProgress() {
        if (!hasChanged) writeFileSync(source, Buffer.alloc(smallestOfferBytes, 1), { flag: "r+" });
        hasChanged = true;
      },
    });
    await expect(job.results()).rejects.toMatchObject({ code: "ABORTED" });
    expect(readFileSync(copy, "utf8")).toBe("old");
  });

  test("nobody but the job's member can fetch an offer, and nobody but its publisher can make one", async () => {
    const { source, sha256 } = largeFile();
    const { client, stalled, restore } = await stallingCaller();
    const copy = join(scratch(), "copy");
    const job = client.push("a", source, copy);
    await stalled();
    const [{ id: jobId }] = (await mesh().client.jobs({ limit: 1 })).jobs;
    const grantId = await grantOf(jobId);

    const token = await mesh().client.tokens.createApi({ name: "other", role: "admin" });
    const denied = { code: "PERMISSION_DENIED" };
    for (const stranger of [asAgent(mesh(), "b"), { token }]) {
      const files = dial(mesh(), stranger).stub("FileService");
      await expect(files.Fetch({ grantId, sha256, acceptDeflated: true }).next()).rejects.toMatchObject(denied);
      const { send, responses } = files.Offer();
      send({ terms: { grantId, sha256 } });
      await expect(responses.next()).rejects.toMatchObject(denied);
    }

    restore();
    expect([(await only(job)).status, hashOf(copy), isStored(sha256)]).toEqual(["succeeded", sha256, false]);
  });

  /** Leaves a run that waits for the rest of its file. Returns the link that the caller had, which works again. */
  async function killedPush(source: string, copy: string, requestId: string): Promise<TcpProxy> {
    const link = await TcpProxy.to(mesh().ports.publisher);
    link.silentAtBytes = 3_000_000;
    const command = ["--dir", mesh().dir, "push", "a", source, copy, "--request-id", requestId];
    const first = mesh().track(startMuster(command, { env: cleanEnv({ MUSTER_SERVER: link.address }) }));
    await until("a stall", () => link.forwardedBytes >= link.silentAtBytes);
    await first.stop("SIGKILL");
    link.silentAtBytes = Number.POSITIVE_INFINITY;
    link.restore();
    onTestFinished(() => link.close());
    return link;
  }

  test("a push whose caller was killed goes on when its request is repeated", async () => {
    const { source, sha256 } = largeFile();
    const copy = join(scratch(), "copy");
    const link = await killedPush(source, copy, "once");

    const before = link.forwardedBytes;
    const result = await only((await clientAt(link.address)).push("a", source, copy, { requestId: "once" }));
    expect([result.status, hashOf(copy)]).toEqual(["succeeded", sha256]);
    expect(link.forwardedBytes - before).toBeLessThan(3_000_000);
  });

  test.each(["the mesh has the file by then", "the repeat has `store`"])("it goes on too if %s", async (when) => {
    const { source, sha256 } = largeFile();
    const copy = join(scratch(), "copy");
    await killedPush(source, copy, when);

    const store = when.includes("store");
    if (!store) await mesh().client.upload(readFileSync(source));
    const result = await only(mesh().client.push("a", source, copy, { requestId: when, store }));
    expect([result.status, hashOf(copy)]).toEqual(["succeeded", sha256]);
  });

  test("a pull whose caller's link breaks goes on", async () => {
    const { source, sha256 } = largeFile();
    const { client, stalled, restore } = await stallingCaller();
    const result = only(client.pull("a", source, scratch()));
    await stalled();
    restore();
    expect(hashOf((await result).value.path)).toBe(sha256);
  });
});

test("a sender is refused as soon as it sends what nobody has asked for", async () => {
  const job = mesh().client.pull("a", file("small"), scratch());
  await job.results();
  const delivery = { grantId: await grantOf(await job.id), memberId: "a" };
  const { send, responses } = dial(mesh(), asAgent(mesh(), "a")).stub("FileService").Offer();
  send({ terms: { delivery, sha256: sha256Of(Buffer.from("other")), resumed: true } });
  send({ data: Buffer.from("other") });
  await expect(responses.next()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

test("a fetch that waits for an upload hears that its sender is there, so that the wait is no outage", async () => {
  const sha256 = sha256Of(Buffer.from("late"));
  const channel = dial(mesh(), asAdmin(mesh()));
  const request = { target: "b", function: "test.ping", files: [sha256], offeredFile: sha256 };
  const grantId = await grantOf((await channel.stub("PublisherService").Publish(request)).jobId);
  const renew = () => channel.stub("FileService").RenewOffer({ terms: { grantId, sha256 } });
  await renew();

  const pieces = dial(mesh(), asAgent(mesh(), "b")).stub("FileService").Fetch({ grantId, sha256 });
  expect((await pieces.next()).value.data).toHaveLength(0);
  await mesh().client.upload(Buffer.from("late"));
  await renew();
  expect([String((await pieces.next()).value.data), (await pieces.next()).done]).toEqual(["late", true]);
});

test("offering a hash does not get a token with a scope another's stored content", async () => {
  const sha256 = await mesh().client.upload(Buffer.from("secret"));
  const token = await mesh().client.tokens.createApi({ name: "guess", role: "operator", scope: { target: "b" } });
  const channel = dial(mesh(), { token });
  const request = { target: "b", function: "test.ping", files: [sha256], offeredFile: sha256 };
  const { jobId } = await channel.stub("PublisherService").Publish(request);
  const { grantId } = (await channel.stub("JobResultService").GetJob({ jobId })).job;
  const fetch = () => dial(mesh(), asAgent(mesh(), "b"), "file").stub("FileService").Fetch({ grantId, sha256 }).next();

  await expect(fetch()).rejects.toSatisfy(({ code, reason }) => code === "UNAVAILABLE" && reason === undefined);
  await channel.stub("FileService").RenewOffer({ terms: { grantId, sha256 } });
  await expect(fetch()).rejects.toMatchObject({ reason: "content_on_its_way" });

  await (await clientAt(mesh().address, token)).upload(Buffer.from("secret"));
  await channel.stub("FileService").RenewOffer({ terms: { grantId, sha256 } });
  expect(String((await fetch()).value.data)).toBe("secret");
});
