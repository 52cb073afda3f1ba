import { statSync, truncateSync } from "node:fs";
import { coreServiceNames } from "@muster/protocol";
import { expect, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh, statuses, untilRun } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a", "b"], split: true });
const settled = () => until("the mesh to work", async () => (await mesh().muster("run", "*", "test.ping")).code === 0);

test.each([...coreServiceNames, "redis"] as const)(
  "a job and its watcher go on through kill -9 of %s",
  async (victim) => {
    const [log, down, up] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
    const script = `${log.add()}; echo 1; ${down.wait}; echo 2; ${log.add("2")}; [ $MUSTER_MEMBER_ID = a ] || ${up.wait}; echo 3`;
    const client = mesh().spawn("sh", "*", "--follow", script);
    await client.prints(/\| 1[\s\S]*\| 1/);

    await (victim === "redis" ? mesh().redis.process : mesh().services.get(victim))?.stop("SIGKILL");
    down.open();
    await log.untilLines(4);
    await (victim === "redis" ? mesh().redis.start() : mesh().startService(victim));
    up.open();

    const { code, stdout } = await client.finished;
    expect([code, log.lines.sort()]).toEqual([0, ["2", "2", "a", "b"]]);
    for (const id of ["a", "b"]) {
      expect(stdout.split("\n").filter((line) => line.startsWith(id))).toEqual([
        `${id} | 1`,
        `${id} | 2`,
        `${id} | 3`,
        `${id}: succeeded`,
      ]);
    }
    await settled();
  },
);

test("while Redis is away calls fail with UNAVAILABLE, and health says so", async () => {
  await mesh().redis.process.stop("SIGKILL");
  const publisher = dial(mesh(), asAdmin(mesh())).stub("PublisherService");
  await expect(publisher.Publish({ target: "*", function: "test.ping" })).rejects.toMatchObject({
    code: "UNAVAILABLE",
    message: expect.stringContaining("cannot reach Redis"),
  });
  expect((await mesh().muster("agents")).code).toBe(3);
  await until("health to fail", async () => (await mesh().muster("health", "--listen", mesh().address)).code === 3);
  await mesh().redis.start();
  await settled();
  // The publisher asks the others at intervals, so its health can trail the first job that works.
  await until("health to return", async () => (await mesh().muster("health", "--listen", mesh().address)).code === 0);
});

test("a retried publish runs nothing twice after Redis has lost its last writes", async () => {
  const [log, gate] = [new Marker(mesh()), new Marker(mesh())];
  const file = mesh().redis.appendOnlyFiles().at(-1) ?? "";
  const size = statSync(file).size;
  const publish = () =>
    sh(mesh(), "*", `${log.add()}; echo out; [ $MUSTER_MEMBER_ID = a ] || ${gate.wait}; exit 6`, { requestId: "cut" });
  const id = await publish().id;
  await untilRun(mesh(), id, "a", "failed");
  await untilRun(mesh(), id, "b", "running");
  const watcher = mesh().spawn("job", "watch", id);
  await watcher.prints(/a: failed/);

  await mesh().redis.process.stop("SIGKILL");
  truncateSync(file, size + 17);
  await mesh().redis.start();
  await settled();
  expect(await watcher.finished).toMatchObject({
    code: 3,
    stderr: expect.stringContaining(`came back without the job ${id}`),
  });

  const retried = publish();
  expect(await retried.id).toBe(id);
  await untilRun(mesh(), id, "b", "running");
  gate.open();
  const results = (await retried.results()).sort((x, y) => x.agent.localeCompare(y.agent));
  expect(results).toMatchObject([
    { exitCode: 6, truncated: true, error: expect.stringContaining("already run") },
    { exitCode: 6, stdout: "out\n" },
  ]);
  expect(log.lines.sort()).toEqual(["a", "b"]);
});

test("SIGTERM lets a call in flight finish, and then the service exits", async () => {
  // A closing connection is dropped at its next keepalive, since Node will not ping on it. A new one has 8 s until
  // then.
  await mesh().services.get("publisher").stop("SIGKILL");
  await mesh().startService("publisher");
  await settled();
  const gate = new Marker(mesh());
  const run = dial(mesh(), asAdmin(mesh()))
    .stub("PublisherService")
    .Run({ target: "a", function: "cmd.run", args: [gate.wait] });
  await untilRun(mesh(), (await run.next()).value.job.id, "a", "running");
  const publisher = mesh().services.get("publisher");
  publisher.signal("SIGTERM");
  await publisher.prints(/"stopping"/);
  gate.open();

  const responses = [];
  for await (const response of run) responses.push(response);
  expect([responses.at(-1).job.state, (await publisher.finished).code]).toEqual(["JOB_STATE_SUCCEEDED", 0]);
  await mesh().startService("publisher");
  await settled();
});

test("an outage of the services longer than the grace makes nobody unreachable or lost", async () => {
  const gate = new Marker(mesh());
  const job = sh(mesh(), "*", gate.wait, { batch: 1 });
  await untilRun(mesh(), await job.id, "a", "running");
  await mesh().services.get("publisher")?.stop("SIGKILL");
  const [since] = (await mesh().redis.call("TIME")) as string[];
  await until(
    "the grace to pass",
    async () => Number(((await mesh().redis.call("TIME")) as string[])[0]) > Number(since) + 11,
  );
  await mesh().startService("publisher");
  const results = [];
  const late = mesh().client.run("*", "test.ping");
  expect(await statuses(late)).toEqual({ a: "succeeded", b: "succeeded" });
  gate.open();
  for await (const { status } of job) results.push(status);
  expect([results, (await mesh().client.job(await job.id)).stopped]).toEqual([["succeeded", "succeeded"], undefined]);
});

test("a service refuses data of a newer format, and leaves it alone", async () => {
  await mesh().services.get("file")?.stop();
  await mesh().redis.call("SET", "muster:{file}:format", "2");
  const { code, stderr } = await mesh().muster(
    "serve",
    "file",
    "--redis",
    mesh().redis.url,
    "--listen",
    `127.0.0.1:${mesh().ports.file}`,
  );
  expect([code, stderr, await mesh().redis.call("GET", "muster:{file}:format")]).toEqual([
    3,
    expect.stringContaining('has format "2"'),
    "2",
  ]);
});

test("no service logged an unexpected failure", async () => {
  expect(jsonLines(mesh().logs.replace(/^muster: .*$/gm, "")).filter(({ level }) => level === "error")).toEqual([]);
  expect((await only(mesh().client.run("a", "test.ping"))).value).toBe(true);
});
