import { connect } from "@muster/client";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { FakeClock } from "../support/fake-clock.ts";
import { Marker, only, sh, sharedMesh, statuses, untilRun } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("faketime");

const hour = 3_600_000;
const year = 365 * 24 * hour;
const mesh = sharedMesh({ fakeClock: true, serve: ["--grace", "2s", "--sensitive-retention", "10m"] });
afterEach(() => mesh().clock.reset());

async function awayAgent(id: string): Promise<void> {
  await (await mesh().startAgent(id)).stop();
  await mesh().untilOnline(id, false);
}

test.each([
  ["back", -hour],
  ["forward", hour],
])("when Redis's clock steps %s, a dead agent's run is lost, a rollout goes on and a wait ends", async (id, ms) => {
  const ids = [`${id}-1`, `${id}-2`];
  await Promise.all([...ids.map((each) => mesh().startAgent(each)), awayAgent(`away-${id}`)]);
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const rollout = sh(mesh(), `${id}-*`, `${started.add()}; ${gate.wait}`, { batch: 1, maxFailures: 1 });
  const [first = ""] = await started.untilLines();
  const waiting = mesh().client.run(`away-${id}`, "test.ping", { waitOnlineMs: 2000 });
  await waiting.id;
  await mesh().agents.get(first)?.stop("SIGKILL");
  await mesh().untilOnline(first, false);
  mesh().clock.step(ms);

  await untilRun(mesh(), await rollout.id, first, "lost");
  gate.open();
  expect(Object.values(await statuses(rollout)).sort()).toEqual(["lost", "succeeded"]);
  expect((await only(waiting)).status).toBe("unreachable");
});

test("a step forward ends no wait, and expires no job, secret or file", async () => {
  await Promise.all([mesh().startAgent("here"), awayAgent("later"), awayAgent("never")]);
  const secret = await only(sh(mesh(), "here", "echo secret", { sensitive: true }));
  const sha256 = await mesh().client.upload(Buffer.from("echo kept"));
  const patient = mesh().client.run("later", "file.write", {
    args: [`${mesh().root}/written`],
    kwargs: { sha256 },
    files: [sha256],
    waitOnlineMs: 600_000,
  });
  await patient.id;
  mesh().clock.step(year);

  // Long enough for the deadlines, the expiry of jobs and the sweep of files each to have had a turn.
  expect((await only(mesh().client.run("never", "test.ping", { waitOnlineMs: 6000 }))).status).toBe("unreachable");
  await mesh().startAgent("later");
  expect((await only(patient)).status).toBe("succeeded");
  expect(await only(mesh().client.watch(secret.job))).toEqual(secret);
});

test("dates follow Redis's clock, and a token does not outlive its time after a step back", async () => {
  await mesh().startAgent("dated");
  const token = await mesh().client.tokens.createApi({ name: "brief", role: "viewer", ttlMs: 3000 });
  const client = await connect({ dir: mesh().dir, token });
  onTestFinished(() => client.close());
  mesh().clock.step(-year);

  const { job } = await only(mesh().client.run("dated", "test.ping"));
  const { createdAt, finishedAt } = await mesh().client.job(job);
  const { time } = (await mesh().client.audit().next()).value;
  const yearsAgo = (date: string) => Math.round((Date.now() - Date.parse(date)) / year);
  expect([createdAt, finishedAt, time].map(yearsAgo)).toEqual([1, 1, 1]);
  await until("the token to expire", () =>
    client.jobs().then(
      () => false,
      ({ message }) => /has expired/.test(message),
    ),
  );
});

test("deadlines hold through a step back while the services are down", async () => {
  await awayAgent("restart");
  const waiting = mesh().client.run("restart", "test.ping", { waitOnlineMs: 3000 });
  await waiting.id;
  await mesh().services.get("all")?.stop("SIGKILL");
  mesh().clock.step(-hour);
  await mesh().startService("all");
  expect((await only(waiting)).status).toBe("unreachable");
});

test("a step forward while the services are down ends no wait", async () => {
  await Promise.all([awayAgent("awaited"), awayAgent("gone")]);
  const patient = mesh().client.run("awaited", "test.ping", { waitOnlineMs: 600_000 });
  await patient.id;
  await mesh().services.get("all")?.stop("SIGKILL");
  mesh().clock.step(hour / 2);
  await mesh().startService("all");
  // Once this has ended, the deadlines have had a turn.
  await only(mesh().client.run("gone", "test.ping", { waitOnlineMs: 1000 }));
  await mesh().startAgent("awaited");
  expect((await only(patient)).status).toBe("succeeded");
});

test("an agent keeps trying while the mesh's clock makes its certificate seem expired", async () => {
  await awayAgent("patient");
  const clock = await FakeClock.create(mesh().root);
  await mesh().services.get("all")?.stop("SIGKILL");
  mesh().env = clock.env;
  await mesh().startService("all");
  mesh().env = {};
  await until("the services to reach each other", () => mesh().client.jobs());

  clock.step(40 * 24 * hour);
  const agent = mesh().spawnAgent("patient");
  await agent.prints(/check the clocks/);
  clock.reset();
  await agent.prints(/"connected"/);
});
