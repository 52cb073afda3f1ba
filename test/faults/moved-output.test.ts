import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh, untilRun } from "../support/fixtures.ts";
import { until } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a", "b"], split: true, serve: ["--grace", "1s"] });

const redis = (command: string, name: string) => mesh().redis.call(command, `muster:{job-result}:${name}`);
const untilMoved = (id: string) =>
  until("the output to move", async () => (await redis("XLEN", `job:${id}:events`)) === 0);
const digestOf = (value: unknown) => createHash("sha256").update(JSON.stringify(value)).digest("hex");

function segmentFiles(): string[] {
  const folder = join(mesh().dir, "file", "output");
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return names.filter((name) => /^..\/\w{64}$/.test(name)).map((name) => join(folder, name));
}

async function eventsOf(jobId: string, cursor = "") {
  const events = [];
  for await (const page of dial(mesh(), asAdmin(mesh())).stub("JobResultService").WatchJob({ jobId, cursor })) {
    events.push(...page.events);
  }
  return events;
}

test("large output leaves Redis, and reads back the same from every cursor; small and sensitive output stays", async () => {
  const [small, secret] = [
    await only(sh(mesh(), "a", "seq 100")),
    await only(sh(mesh(), "a", "seq 50000", { sensitive: true })),
  ];
  const job = sh(mesh(), "*", "seq 200000; head -c 300000 /dev/urandom >&2; exit 1");
  const before = await eventsOf(await job.id);
  const id = await job.id;
  await untilMoved(id);
  expect([await redis("EXISTS", `job:${id}:payloads`), segmentFiles().length > 2]).toEqual([0, true]);
  expect(digestOf(await eventsOf(id))).toBe(digestOf(before));
  for (const [i, { cursor }] of before.entries()) {
    expect((await eventsOf(id, cursor)).map((event) => event.cursor)).toEqual(
      before.slice(i + 1).map((event) => event.cursor),
    );
  }
  for (const { job } of [small, secret]) expect(await redis("EXISTS", `job:${job}:payloads`)).toBe(1);
});

test("a lost run's true result and its error join output that has moved", async () => {
  const gate = new Marker(mesh());
  const job = sh(mesh(), "b", `seq 20000; ${gate.wait}; seq 20000; kill -KILL $$`);
  const id = await job.id;
  await until("some output", async () => (await redis("HLEN", `job:${id}:payloads`)) > 0);
  await mesh().agents.get("b").stop("SIGKILL");
  await untilRun(mesh(), id, "b", "lost");
  gate.open();
  await untilMoved(id);
  await mesh().startAgent("b");
  await untilRun(mesh(), id, "b", "failed");
  await untilMoved(id);
  const result = await only(mesh().client.watch(id));
  expect([result.status, result.stdout.split("\n").length]).toEqual(["failed", 40_001]);
  expect((await mesh().client.history("b", { limit: 1 })).runs).toMatchObject([{ error: result.error }]);
  expect(result.error).toBeTruthy();

  const file = mesh().services.get("file");
  file.signal("SIGSTOP");
  const { runs } = await mesh()
    .client.history("b", { limit: 1 })
    .finally(() => file.signal("SIGCONT"));
  expect(runs).toMatchObject([{ status: "failed", error: expect.stringContaining("cannot be read now") }]);
});

test("no output is lost when job-result, the file service and Redis are killed in mid-move", async () => {
  // The first attempt to move must fail, and the move cannot be over before this test has read the results.
  await mesh().services.get("file").stop();
  const job = sh(mesh(), "*", "head -c 12000000 /dev/urandom | base64");
  const [id, before] = [await job.id, digestOf(await job.results())];
  await mesh()
    .services.get("job-result")
    .prints(/output stays in Redis for now/);
  await mesh().startService("file");
  for (const name of ["job-result", "file", "redis"] as const) {
    const count = segmentFiles().length;
    while (segmentFiles().length === count) await new Promise(setImmediate);
    await (name === "redis" ? mesh().redis.process : mesh().services.get(name)).stop("SIGKILL");
    await (name === "redis" ? mesh().redis.start() : mesh().startService(name));
    expect(await redis("XLEN", `job:${id}:events`), "the move was over before the crash").toBeGreaterThan(0);
  }
  await untilMoved(id);
  expect(digestOf(await mesh().client.watch(id).results())).toBe(before);
});

test("a segment that is missing or damaged is an error that names it, and history still has the result", async () => {
  const earlier = segmentFiles();
  const { job } = await only(sh(mesh(), "a", "seq 20000"));
  await untilMoved(job);
  const path = segmentFiles().find((each) => !earlier.includes(each));
  renameSync(path, `${path}.aside`);
  await expect(mesh().client.watch(job).results()).rejects.toMatchObject({
    code: "DATA_LOSS",
    message: expect.stringContaining("is missing"),
  });
  writeFileSync(path, readFileSync(`${path}.aside`).reverse());
  expect(await mesh().muster("job", "show", job)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining(`${path.slice(-64)} is damaged`),
  });
  expect((await mesh().client.history("a", { limit: 1 })).runs).toMatchObject([{ job, status: "succeeded" }]);
});

test("a job that expires leaves nothing in Redis or in the file service", async () => {
  await sh(mesh(), "*", "true", { labels: { a: "b" }, batch: [1, 1], batchWaitMs: 1 }).results();
  await mesh().services.get("job-result").stop();
  mesh().env = { MUSTER_RETENTION: "1s" };
  await mesh().startService("job-result");
  const leftovers = async () =>
    (await mesh().redis.call("KEYS", "muster:{job-result}:*")).filter(
      (key) => !/:(format|clock|changes|uptime|links|absences|lease.*)$/.test(key),
    );
  await until("every job to expire", async () => (await leftovers()).length === 0);
  expect(segmentFiles()).toEqual([]);
});
