import { generateKeyPairSync } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { on, PermanentError, Registry, TemporaryError } from "@muster/reactor";
import { expect, test } from "vitest";
import { dial } from "../support/callers.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { ReactorFixture } from "../support/reactor-fixture.ts";

const mesh = sharedMesh({ agents: ["a"] });

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

const member = async (id: string) => (await mesh().client.members(id)).members[0];

test("changes come in order, while a handler is busy and while the reactor is down", async () => {
  const fixture = new ReactorFixture(mesh());
  const busy = gate();
  on.field("agent", "labels.tier", { ...fixture.mine, id: "f" }, async ({ old, new: now }) => {
    fixture.calls.push(`${old}>${now}`);
    await busy.opened;
  });
  const id = await fixture.add();
  const stop = await fixture.start();
  for (const value of "abc") await fixture.tier(id, value);
  busy.open();
  await fixture.history(id, 3);
  await stop();
  for (const value of "bc") await fixture.tier(id, value);
  await fixture.start();
  await fixture.untilCalls(["undefined>a", "a>b", "b>c", "c>b", "b>c"]);
});

test("a cycle's handlers see one revision, and a change between them follows", async () => {
  const fixture = new ReactorFixture(mesh());
  on.update("agent", { ...fixture.mine, id: "first" }, async ({ body, mesh }) => {
    if (body.labels.tier === "a") await mesh.label(body.id, { tier: "b" });
    body.labels.tier = "spoilt";
  });
  on.update("agent", { ...fixture.mine, id: "second" }, ({ body, diff }) =>
    fixture.calls.push([body.labels.tier, diff]),
  );
  const id = await fixture.add();
  await fixture.start();
  await fixture.tier(id, "a");
  await fixture.untilCalls([
    ["a", [{ op: "add", path: ["labels", "tier"], old: undefined, new: "a" }]],
    ["b", [{ op: "change", path: ["labels", "tier"], old: "a", new: "b" }]],
  ]);
});

test("relabelling while progress is being saved loses neither, and repeats no handler", async () => {
  const fixture = new ReactorFixture(mesh());
  on.field("agent", "labels.tier", { ...fixture.mine, id: "f" }, ({ new: now }) => fixture.calls.push(now));
  on.delete("agent", { ...fixture.mine, id: "finalize", annotations: { odd: "true" } }, () => {});
  const id = await fixture.add();
  await fixture.start();
  const values = Array.from({ length: 8 }, (_, i) => String(i));
  for (const value of values)
    await Promise.all([fixture.tier(id, value), mesh().client.annotate(id, { odd: `${Number(value) % 2 === 1}` })]);
  await fixture.untilCalls(values);
  await expect.poll(() => member(id)).toMatchObject({ labels: { tier: "7" }, finalizers: [fixture.name] });
});

test("retries, timeouts and giving up are in the history, and hold up no other object", async () => {
  const fixture = new ReactorFixture(mesh());
  const quick = { ...fixture.mine, backoffMs: 10 };
  on.create("agent", { ...quick, id: "stuck", annotations: { stuck: "yes" } }, () =>
    Promise.reject(new TemporaryError("later")),
  );
  on.field(
    "agent",
    "labels.tier",
    { ...quick, id: "flaky" },
    ({ attempt }) => attempt > 2 || Promise.reject(new Error("no")),
  );
  on.create(
    "agent",
    { ...quick, id: "patient", retries: 0 },
    ({ attempt }) => attempt > 1 || Promise.reject(new TemporaryError("soon", { delayMs: 1 })),
  );
  on.create("agent", { ...quick, id: "slow", timeoutMs: 20, retries: 1 }, ({ signal }) => sleep(60_000, 0, { signal }));
  on.create("agent", { ...quick, id: "hopeless" }, () => Promise.reject(new PermanentError("never")));
  const stuck = await fixture.add("stuck");
  await mesh().client.annotate(stuck, { stuck: "yes" });
  await fixture.start({ concurrency: 1 });
  expect(await fixture.history(await fixture.add("other", { tier: "a" }), 8)).toEqual([
    ...["flaky/labels.tier 1 failed", "flaky/labels.tier 2 failed", "flaky/labels.tier 3 succeeded"],
    ...["patient 1 failed", "patient 2 succeeded", "slow 1 failed", "slow 2 gave up", "hopeless 1 gave up"],
  ]);
  expect(await fixture.history(stuck, 1)).toEqual(["stuck 1 failed"]);
  await mesh().client.remove([await member(stuck)]);
  expect((await fixture.history(stuck, 2))[1]).toBe("stuck 1 gave up");
});

test("a handler that closes its mesh, or throws what is no error, harms no other", async () => {
  const fixture = new ReactorFixture(mesh());
  on.create("agent", { ...fixture.mine, id: "closes" }, ({ mesh }) => mesh.close());
  on.create("agent", { ...fixture.mine, id: "odd", retries: 0 }, () =>
    Promise.reject(Object.assign(Object.create(null), { status: 503 })),
  );
  await fixture.start();
  expect(await fixture.history(await fixture.add(), 2)).toEqual(["closes 1 succeeded", "odd 1 gave up"]);
  await until("the cause", () => /gave up: .*status: 503/.test(fixture.log));
});

test("objects are handled side by side, up to the bound", async () => {
  const fixture = new ReactorFixture(mesh());
  const all = gate();
  let [atWork, most] = [0, 0];
  on.create("agent", { ...fixture.mine, id: "h" }, async () => {
    most = Math.max(most, ++atWork);
    await all.opened;
    atWork--;
  });
  const ids = await Promise.all([..."pqrst"].map((suffix) => fixture.add(suffix)));
  await fixture.start({ concurrency: 3 });
  await until("three at work", () => atWork >= 3);
  all.open();
  for (const id of ids) await fixture.history(id, 1);
  expect(most).toBe(3);
});

test("a restart repeats no finished handler or sub-handler, and resumes", async () => {
  const fixture = new ReactorFixture(mesh());
  const both = ({ cause }) => fixture.calls.push(cause);
  on.create("agent", fixture.mine, both);
  on.resume("agent", fixture.mine, both);
  on.create("agent", { ...fixture.mine, id: "parent" }, ({ sub }) => {
    sub({ id: "one" }, () => fixture.calls.push("one"));
    sub(
      { id: "two" },
      ({ attempt, signal }) => fixture.calls.push(`two ${attempt}`) && attempt === 1 && sleep(60_000, 0, { signal }),
    );
  });
  const id = await fixture.add();
  let stop = await fixture.start();
  await fixture.untilCalls(["create", "one", "two 1"]);
  await stop();
  stop = await fixture.start();
  expect((await fixture.history(id, 6)).slice(1, 5)).toEqual([
    ...["parent/one 1 succeeded", "parent/two 1 interrupted", "parent/two 2 succeeded", "parent 1 succeeded"],
  ]);
  await fixture.untilCalls(["create", "one", "two 1", "two 2", "resume"]);
});

test("a log that was trimmed past the cursor is reported, and the state is reconciled", async () => {
  const fixture = new ReactorFixture(mesh());
  for (const cause of ["create", "update", "delete"] as const) {
    on[cause]("agent", { ...fixture.mine, id: cause }, ({ body }) =>
      fixture.calls.push(`${cause} ${body.id.at(-1)} ${body.labels.tier}`),
    );
  }
  const [x, y] = [await fixture.add("x"), await fixture.add("y")];
  const stop = await fixture.start();
  await Promise.all([fixture.history(x, 1), fixture.history(y, 1)]);
  await stop();
  fixture.calls.length = 0;
  for (const value of "ab") await fixture.tier(x, value);
  await mesh().client.remove([await member(y)], { force: true });
  await fixture.add("z");
  await mesh().redis.call("XTRIM", "muster:{context}:changes", "MAXLEN", 1);
  await fixture.start();
  await until("three calls", () => fixture.calls.length >= 3);
  expect(fixture.calls.sort()).toEqual(["create z undefined", "delete y undefined", "update x b"]);
  expect(fixture.log).toContain("trimmed past this reactor's cursor");
});

test("a finalizer is on just the members that a delete handler matches, and for as long as there is one", async () => {
  const fixture = new ReactorFixture(mesh());
  on.delete("agent", { registry: fixture.registry, id: "d", labels: { fixture: fixture.name, role: "web" } }, () => {});
  const [forced, waiting, relabelled] = await Promise.all(
    [..."fwr"].map((suffix) => fixture.add(suffix, { role: "web" })),
  );
  const other = await fixture.add("db");
  const stop = await fixture.start();
  await mesh().client.label(relabelled, { role: null });
  await until("the finalizer to go", async () => !(await member(relabelled)).finalizers);
  await stop();

  expect(await mesh().client.remove(await Promise.all([forced, waiting, other].map(member)))).toEqual([other]);
  expect(await mesh().client.remove([await member(forced)], { force: true })).toEqual([forced]);
  expect(await member(waiting)).toMatchObject({ removing: true, finalizers: [fixture.name] });
  await fixture.start({ registry: new Registry() });
  expect(await member(waiting)).toBeUndefined();
});

test("a removal waits for the delete handler despite older labels, and for no handler that tries again at once", async () => {
  const fixture = new ReactorFixture(mesh());
  on.create("agent", { ...fixture.mine, id: "eager" }, () => Promise.reject(new TemporaryError("now", { delayMs: 0 })));
  on.delete("agent", { ...fixture.mine, id: "d" }, ({ gone }) => fixture.calls.push({ gone }));
  const id = await fixture.add();
  await (await fixture.start())();
  for (const value of [null, fixture.name]) await mesh().client.label(id, { fixture: value });
  await mesh().client.remove([await member(id)]);
  await fixture.start();
  await fixture.untilCalls([{ gone: false }]);
  await until("it to go", async () => !(await member(id)));
});

test("an agent that is removed before it ever connected goes without a handler", async () => {
  const fixture = new ReactorFixture(mesh());
  for (const cause of ["create", "delete"] as const)
    on[cause]("agent", { ...fixture.mine, id: cause }, () => fixture.calls.push(cause));
  await fixture.start();
  const token = await mesh().client.tokens.createJoin({ labels: fixture.mine.labels });
  const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const publicKeyPem = String(publicKey.export({ type: "spki", format: "pem" }));
  await dial(mesh(), {}).stub("ContextService").Join({ token, id: fixture.name, publicKeyPem });
  await until("the finalizer", async () => (await member(fixture.name)).finalizers);
  await mesh().client.remove([await member(fixture.name)]);
  await until("it to go", async () => !(await member(fixture.name)));
  expect(fixture.calls).toEqual([]);
});

test("the histories of members that have left are bounded", async () => {
  const fixture = new ReactorFixture(mesh());
  on.create("agent", { ...fixture.mine, id: "h" }, () => {});
  const { reactors } = mesh().client;
  const claim = { name: fixture.name, holder: "earlier" };
  const ids = ["a", ...Array.from({ length: 1001 }, (_, i) => `left-${i}`)];
  const entries = ids.map((id, i) => [`history/agent/${id}`, JSON.stringify([{ at: new Date(i) }])]);
  await reactors.hold(claim);
  await reactors.save({ ...claim, entries: Object.fromEntries(entries) });
  await reactors.hold({ ...claim, release: true });
  await fixture.start();
  const kept = await reactors.read(fixture.name);
  expect(ids.filter((id) => !kept.has(`history/agent/${id}`))).toEqual(["left-0"]);
});

test("of two copies one is active, and the other takes over", async () => {
  const fixture = new ReactorFixture(mesh());
  const spare = new Registry();
  on.update("agent", { ...fixture.mine, id: "h" }, () => fixture.calls.push("first"));
  on.update("agent", { ...fixture.mine, registry: spare, id: "h" }, () => fixture.calls.push("second"));
  const id = await fixture.add();
  const stop = await fixture.start();
  await fixture.start({ registry: spare }, "standby");
  await fixture.tier(id, "a");
  await fixture.history(id, 1);
  await stop();
  await fixture.tier(id, "b");
  await fixture.untilCalls(["first", "second"]);
  await expect(mesh().client.reactors.save({ name: fixture.name, holder: "stale" })).rejects.toThrow("has taken over");
  await expect(mesh().client.reactors.remove(fixture.name)).rejects.toThrow("stop it first");
});

test("one object's queue is bounded, and its last state is still handled", async () => {
  const fixture = new ReactorFixture(mesh());
  const [busy, events] = [gate(), []];
  on.field("agent", "labels.tier", { ...fixture.mine, id: "f" }, async ({ old, new: now }) => {
    await busy.opened;
    fixture.calls.push(`${old}>${now}`);
  });
  on.event("agent", { ...fixture.mine, id: "e" }, ({ body }) => busy.opened.then(() => events.push(body.labels.tier)));
  const id = await fixture.add();
  await fixture.start();
  for (let value = 1; value <= 270; value++) await fixture.tier(id, String(value));
  const stored = async () =>
    [...(await mesh().client.reactors.read(fixture.name))].filter(([key]) => /^cycle/.test(key));
  await until("the last change", async () => (await stored()).some(([, cycle]) => cycle.includes('"tier":"270"')));
  expect(await stored()).toHaveLength(256);
  busy.open();
  await until("the handlers", () => fixture.calls.length === 256 && events.includes("270"));
  expect([fixture.calls.slice(-2), events.length]).toEqual([["254>255", "255>270"], 257]);
  expect(fixture.log).toMatch(/the oldest are dropped/);
  expect(fixture.log).toMatch(/folded into one/);
});

test.each(["running", "stopped"])(
  "--force wakes a delete handler that waits to try again, in a %s reactor",
  async (how) => {
    const fixture = new ReactorFixture(mesh());
    on.delete("agent", { ...fixture.mine, id: "drain" }, ({ gone }) => {
      fixture.calls.push({ gone });
      throw new TemporaryError("still busy", { delayMs: 3_600_000 });
    });
    const id = await fixture.add();
    const stop = await fixture.start();
    await mesh().client.remove([await member(id)]);
    await fixture.history(id, 1);
    if (how === "stopped") await stop();
    await mesh().client.remove([await member(id)], { force: true });
    if (how === "stopped") await fixture.start();
    await fixture.history(id, 2);
    await fixture.untilCalls([{ gone: false }, { gone: true }]);
  },
);

test("jobs have labels and annotations, and event handlers get each raw change", async () => {
  const fixture = new ReactorFixture(mesh());
  on.event("job", { ...fixture.mine, id: "e" }, ({ kind, body }) => {
    fixture.calls.push([kind, body.state, body.annotations]);
    throw new Error("no second try");
  });
  await only(sh(mesh(), "a", "true", { labels: fixture.mine.labels }));
  await fixture.start();
  const { stdout } = await mesh().muster(
    "run",
    "a",
    "test.ping",
    "--json",
    "--label",
    `fixture=${fixture.name}`,
    "--annotation",
    "why=a\nb",
  );
  await mesh().muster("job", "annotate", JSON.parse(stdout).job, "why-", "seen=yes");
  await fixture.untilCalls([
    ["created", "running", { why: "a\nb" }],
    ["finished", "succeeded", { why: "a\nb" }],
    ["labelled", "succeeded", { seen: "yes" }],
  ]);
  expect(
    [...(await mesh().client.reactors.read(fixture.name)).keys()].filter((key) => /^(cycle|history|cursor)/.test(key)),
  ).toEqual(["cursor/job"]);
  await expect(mesh().client.annotate("a", { long: "x".repeat(20_000) })).rejects.toThrow("limit of 16 KiB");
});
