import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { limits, toStruct } from "@muster/protocol";
import { expect, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { residentBytes, until } from "../support/process.ts";

const MiB = 2 ** 20;
const ids = Array.from({ length: 10 }, (_, i) => `y${i}`);
const mesh = sharedMesh({ agents: ids });
const nested = (depth: number) => JSON.parse(`${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`);

test.each([
  ["arguments", { args: ["x".repeat(limits.argumentBytes)] }, /limit of 1 MiB/],
  ["nested arguments", { kwargs: toStruct(nested(limits.jsonDepth + 1)) }, /limit of 24 levels/],
  ["a long target", { target: "x".repeat(limits.targetLength + 1) }, /limit/],
  ["a deep target", { target: `${"(".repeat(65)}y0${")".repeat(65)}` }, /64/],
  ["a timeout", { timeout: { seconds: 25 * 86_400 } }, /limit of 24d/],
  ["a request id", { requestId: "x".repeat(254) }, /limit is 253/],
])("the mesh refuses %s past the limit, and names it", async (_what, change, message) => {
  const publish = dial(mesh(), asAdmin(mesh()))
    .stub("PublisherService")
    .Publish({ target: "y0", function: "test.echo", ...change });
  await expect(publish).rejects.toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringMatching(message) });
});

test("the library names the limit for input far past it, and takes what is just inside", async () => {
  await expect(mesh().client.run("y0", "test.echo", { args: ["x".repeat(50 * MiB)] }).id).rejects.toThrow(
    /limit of 1 MiB/,
  );
  await expect(mesh().client.run("y0", "test.echo", { kwargs: nested(5000) }).id).rejects.toThrow(/limit of 24 levels/);
  const text = nested(limits.jsonDepth - 1);
  expect((await only(mesh().client.run("y0", "test.echo", { kwargs: { text } }))).value).toEqual(text);
});

test("an agent refuses facts past the limit before it joins", async () => {
  const path = join(mesh().root, "facts.json");
  writeFileSync(path, JSON.stringify({ big: "x".repeat(limits.factsBytes) }));
  expect(await mesh().spawnAgent("fat", "--facts", path).finished).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("the limit is 256 KiB"),
  });
});

test("a member has only so many jobs waiting, and runs them all when it returns", async () => {
  await mesh().agents.get("y9")?.stop();
  await mesh().untilOnline("y9", false);
  const wait = () => mesh().client.run("y9", "test.ping", { waitOnlineMs: 600_000 });
  for (let i = 0; i < limits.openRunsPerMember; i += 50) await Promise.all(Array.from({ length: 50 }, () => wait().id));
  expect(await only(wait())).toMatchObject({
    status: "failed",
    reason: "too_many_runs",
    error: "the member already has 1000 jobs waiting, which is the limit",
  });

  await mesh().startAgent("y9");
  await until("all to run", async () => (await mesh().client.jobs({ state: "running" })).jobs.length === 0);
  expect((await mesh().client.jobs({ function: "test.ping", state: "succeeded", limit: 2000 })).jobs).toHaveLength(
    1000,
  );
});

test("`yes` on ten agents, with a watcher that has stopped reading, stays within bounds and lets other jobs run", async () => {
  const job = sh(mesh(), "y*", "yes");
  const jobId = await job.id;
  const stalled = dial(mesh(), asAdmin(mesh())).stub("JobResultService").WatchJob({ jobId });
  await stalled.next();
  const stored = async () =>
    Number(await mesh().redis.call("MEMORY", "USAGE", `muster:{job-result}:job:${jobId}:payloads`, "SAMPLES", "0"));
  await until("the output to be stored", async () => (await stored()) >= 10 * limits.runOutputBytes, 100_000);
  expect(await mesh().client.run("y*", "test.ping").results()).toMatchObject(ids.map(() => ({ status: "succeeded" })));

  // By now each `yes` has written many times its limit, and the watcher is owed 160 MiB.
  expect(await stored()).toBeLessThan(13 * limits.runOutputBytes);
  expect(residentBytes(mesh().services.get("all").pid)).toBeLessThan(400 * MiB);
  for (const id of ids) {
    const dir = join(mesh().agentDir(id), "journal/runs", jobId);
    expect(readdirSync(dir).reduce((sum, name) => sum + statSync(join(dir, name)).size, 0)).toBeLessThan(17 * MiB);
    expect(residentBytes(mesh().agents.get(id).pid)).toBeLessThan(200 * MiB);
  }

  await job.cancel();
  const results = (await job.results()).map(({ status, stdout, truncated }) => [status, stdout?.length, truncated]);
  expect(results).toEqual(ids.map(() => ["cancelled", limits.runOutputBytes, true]));
  await stalled.return();
}, 180_000);
