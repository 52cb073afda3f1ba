import { generateKeyPairSync } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { on, PermanentError, Registry, TemporaryError } from "@muster/reactor";
import { expect, test } from "vitest";
import { dial } from "../support/callers.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { Scene } from "../support/reactor-scene.ts";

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
  const scene = new Scene(mesh());
  const busy = gate();
  on.field("agent", "labels.tier", { ...scene.mine, id: "f" }, async ({ old, new: now }) => {
    scene.calls.push(`${old}>${now}`);
    await busy.opened;
  });
  const id = await scene.add();
  const stop = await scene.start();
  for (const value of "abc") await scene.tier(id, value);
  busy.open();
  await scene.history(id, 3);
  await stop();
  for (const value of "bc") await scene.tier(id, value);
  await scene.start();
  await scene.untilCalls(["undefined>a", "a>b", "b>c", "c>b", "b>c"]);
});

test("a cycle's handlers see one revision, and a change between them follows", async () => {
  const scene = new Scene(mesh());
  on.update("agent", { ...scene.mine, id: "first" }, async ({ body, mesh }) => {
    if (body.labels.tier === "a") await mesh.label(body.id, { tier: "b" });
    body.labels.tier = "spoilt";
  });
  on.update("agent", { ...scene.mine, id: "second" }, ({ body, diff }) => scene.calls.push([body.labels.tier, diff]));
  const id = await scene.add();
  await scene.start();
  await scene.tier(id, "a");
  await scene.untilCalls([
    ["a", [{ op: "add", path: ["labels", "tier"], old: undefined, new: "a" }]],
    ["b", [{ op: "change", path: ["labels", "tier"], old: "a", new: "b" }]],
  ]);
});

test("relabelling while progress is being saved loses neither, and repeats no handler", async () => {
  const scene = new Scene(mesh());
  on.field("agent", "labels.tier", { ...scene.mine, id: "f" }, ({ new: now }) => scene.calls.push(now));
  on.delete("agent", { ...scene.mine, id: "finalize", annotations: { odd: "true" } }, () => {});
  const id = await scene.add();
  await scene.start();
  const values = Array.from({ length: 8 }, (_, i) => String(i));
  for (const value of values)
    await Promise.all([scene.tier(id, value), mesh().client.annotate(id, { odd: `${Number(value) % 2 === 1}` })]);
  await scene.untilCalls(values);
  await expect.poll(() => member(id)).toMatchObject({ labels: { tier: "7" }, finalizers: [scene.name] });
});

test("retries, timeouts and giving up are in the history, and hold up no other object", async () => {
  const scene = new Scene(mesh());
  const quick = { ...scene.mine, backoffMs: 10 };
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
  const stuck = await scene.add("stuck");
  await mesh().client.annotate(stuck, { stuck: "yes" });
  await scene.start({ concurrency: 1 });
  expect(await scene.history(await scene.add("other", { tier: "a" }), 8)).toEqual([
    ...["flaky/labels.tier 1 failed", "flaky/labels.tier 2 failed", "flaky/labels.tier 3 succeeded"],
    ...["patient 1 failed", "patient 2 succeeded", "slow 1 failed", "slow 2 gave up", "hopeless 1 gave up"],
  ]);
  expect(await scene.history(stuck, 1)).toEqual(["stuck 1 failed"]);
  await mesh().client.remove([await member(stuck)]);
  expect((await scene.history(stuck, 2))[1]).toBe("stuck 1 gave up");
});

test("a handler that closes its mesh, or throws what is no error, harms no other", async () => {
  const scene = new Scene(mesh());
  on.create("agent", { ...scene.mine, id: "closes" }, ({ mesh }) => mesh.close());
  on.create("agent", { ...scene.mine, id: "odd", retries: 0 }, () =>
    Promise.reject(Object.assign(Object.create(null), { status: 503 })),
  );
  await scene.start();
  expect(await scene.history(await scene.add(), 2)).toEqual(["closes 1 succeeded", "odd 1 gave up"]);
  await until("the cause", () => /gave up: .*status: 503/.test(scene.log));
});

test("objects are handled side by side, up to the bound", async () => {
  const scene = new Scene(mesh());
  const all = gate();
  let [atWork, most] = [0, 0];
  on.create("agent", { ...scene.mine, id: "h" }, async () => {
    most = Math.max(most, ++atWork);
    await all.opened;
    atWork--;
  });
  const ids = await Promise.all([..."pqrst"].map((suffix) => scene.add(suffix)));
  await scene.start({ concurrency: 3 });
  await until("three at work", () => atWork >= 3);
  all.open();
  for (const id of ids) await scene.history(id, 1);
  expect(most).toBe(3);
});

test("a restart repeats no finished handler or sub-handler, and resumes", async () => {
  const scene = new Scene(mesh());
  const both = ({ cause }) => scene.calls.push(cause);
  on.create("agent", scene.mine, both);
  on.resume("agent", scene.mine, both);
  on.create("agent", { ...scene.mine, id: "parent" }, ({ sub }) => {
    sub({ id: "one" }, () => scene.calls.push("one"));
    sub(
      { id: "two" },
      ({ attempt, signal }) => scene.calls.push(`two ${attempt}`) && attempt === 1 && sleep(60_000, 0, { signal }),
    );
  });
  const id = await scene.add();
  let stop = await scene.start();
  await scene.untilCalls(["create", "one", "two 1"]);
  await stop();
  stop = await scene.start();
  expect((await scene.history(id, 6)).slice(1, 5)).toEqual([
    ...["parent/one 1 succeeded", "parent/two 1 interrupted", "parent/two 2 succeeded", "parent 1 succeeded"],
  ]);
  await scene.untilCalls(["create", "one", "two 1", "two 2", "resume"]);
});

test("a log that was trimmed past the cursor is reported, and the state is reconciled", async () => {
  const scene = new Scene(mesh());
  for (const cause of ["create", "update", "delete"] as const) {
    on[cause]("agent", { ...scene.mine, id: cause }, ({ body }) =>
      scene.calls.push(`${cause} ${body.id.at(-1)} ${body.labels.tier}`),
    );
  }
  const [x, y] = [await scene.add("x"), await scene.add("y")];
  const stop = await scene.start();
  await Promise.all([scene.history(x, 1), scene.history(y, 1)]);
  await stop();
  scene.calls.length = 0;
  for (const value of "ab") await scene.tier(x, value);
  await mesh().client.remove([await member(y)], { force: true });
  await scene.add("z");
  await mesh().redis.call("XTRIM", "muster:{context}:changes", "MAXLEN", 1);
  await scene.start();
  await until("three calls", () => scene.calls.length >= 3);
  expect(scene.calls.sort()).toEqual(["create z undefined", "delete y undefined", "update x b"]);
  expect(scene.log).toContain("trimmed past this reactor's cursor");
});

test("a finalizer is on just the members that a delete handler matches, and for as long as there is one", async () => {
  const scene = new Scene(mesh());
  on.delete("agent", { registry: scene.registry, id: "d", labels: { scene: scene.name, role: "web" } }, () => {});
  const [forced, waiting, relabelled] = await Promise.all(
    [..."fwr"].map((suffix) => scene.add(suffix, { role: "web" })),
  );
  const other = await scene.add("db");
  const stop = await scene.start();
  await mesh().client.label(relabelled, { role: null });
  await until("the finalizer to go", async () => !(await member(relabelled)).finalizers);
  await stop();

  expect(await mesh().client.remove(await Promise.all([forced, waiting, other].map(member)))).toEqual([other]);
  expect(await mesh().client.remove([await member(forced)], { force: true })).toEqual([forced]);
  expect(await member(waiting)).toMatchObject({ removing: true, finalizers: [scene.name] });
  await scene.start({ registry: new Registry() });
  expect(await member(waiting)).toBeUndefined();
});

test("a removal waits for the delete handler despite older labels, and for no handler that tries again at once", async () => {
  const scene = new Scene(mesh());
  on.create("agent", { ...scene.mine, id: "eager" }, () => Promise.reject(new TemporaryError("now", { delayMs: 0 })));
  on.delete("agent", { ...scene.mine, id: "d" }, ({ gone }) => scene.calls.push({ gone }));
  const id = await scene.add();
  await (await scene.start())();
  for (const value of [null, scene.name]) await mesh().client.label(id, { scene: value });
  await mesh().client.remove([await member(id)]);
  await scene.start();
  await scene.untilCalls([{ gone: false }]);
  await until("it to go", async () => !(await member(id)));
});

test("an agent that is removed before it ever connected goes without a handler", async () => {
  const scene = new Scene(mesh());
  for (const cause of ["create", "delete"] as const)
    on[cause]("agent", { ...scene.mine, id: cause }, () => scene.calls.push(cause));
  await scene.start();
  const token = await mesh().client.tokens.createJoin({ labels: scene.mine.labels });
  const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const publicKeyPem = String(publicKey.export({ type: "spki", format: "pem" }));
  await dial(mesh(), {}).stub("ContextService").Join({ token, id: scene.name, publicKeyPem });
  await until("the finalizer", async () => (await member(scene.name)).finalizers);
  await mesh().client.remove([await member(scene.name)]);
  await until("it to go", async () => !(await member(scene.name)));
  expect(scene.calls).toEqual([]);
});

test("the histories of members that have left are bounded", async () => {
  const scene = new Scene(mesh());
  on.create("agent", { ...scene.mine, id: "h" }, () => {});
  const { reactors } = mesh().client;
  const claim = { name: scene.name, holder: "earlier" };
  const ids = ["a", ...Array.from({ length: 1001 }, (_, i) => `left-${i}`)];
  const entries = ids.map((id, i) => [`history/agent/${id}`, JSON.stringify([{ at: new Date(i) }])]);
  await reactors.hold(claim);
  await reactors.save({ ...claim, entries: Object.fromEntries(entries) });
  await reactors.hold({ ...claim, release: true });
  await scene.start();
  const kept = await reactors.read(scene.name);
  expect(ids.filter((id) => !kept.has(`history/agent/${id}`))).toEqual(["left-0"]);
});

test("of two copies one is active, and the other takes over", async () => {
  const scene = new Scene(mesh());
  const spare = new Registry();
  on.update("agent", { ...scene.mine, id: "h" }, () => scene.calls.push("first"));
  on.update("agent", { ...scene.mine, registry: spare, id: "h" }, () => scene.calls.push("second"));
  const id = await scene.add();
  const stop = await scene.start();
  await scene.start({ registry: spare }, "standby");
  await scene.tier(id, "a");
  await scene.history(id, 1);
  await stop();
  await scene.tier(id, "b");
  await scene.untilCalls(["first", "second"]);
  await expect(mesh().client.reactors.save({ name: scene.name, holder: "stale" })).rejects.toThrow("has taken over");
  await expect(mesh().client.reactors.remove(scene.name)).rejects.toThrow("stop it first");
});

test("one object's queue is bounded, and its last state is still handled", async () => {
  const scene = new Scene(mesh());
  const [busy, events] = [gate(), []];
  on.field("agent", "labels.tier", { ...scene.mine, id: "f" }, async ({ old, new: now }) => {
    await busy.opened;
    scene.calls.push(`${old}>${now}`);
  });
  on.event("agent", { ...scene.mine, id: "e" }, ({ body }) => busy.opened.then(() => events.push(body.labels.tier)));
  const id = await scene.add();
  await scene.start();
  for (let value = 1; value <= 270; value++) await scene.tier(id, String(value));
  const stored = async () => [...(await mesh().client.reactors.read(scene.name))].filter(([key]) => /^cycle/.test(key));
  await until("the last change", async () => (await stored()).some(([, cycle]) => cycle.includes('"tier":"270"')));
  expect(await stored()).toHaveLength(256);
  busy.open();
  await until("the handlers", () => scene.calls.length === 256 && events.includes("270"));
  expect([scene.calls.slice(-2), events.length]).toEqual([["254>255", "255>270"], 257]);
  expect(scene.log).toMatch(/the oldest are dropped/);
  expect(scene.log).toMatch(/folded into one/);
});

test.each(["running", "stopped"])(
  "--force wakes a delete handler that waits to try again, in a %s reactor",
  async (how) => {
    const scene = new Scene(mesh());
    on.delete("agent", { ...scene.mine, id: "drain" }, ({ gone }) => {
      scene.calls.push({ gone });
      throw new TemporaryError("still busy", { delayMs: 3_600_000 });
    });
    const id = await scene.add();
    const stop = await scene.start();
    await mesh().client.remove([await member(id)]);
    await scene.history(id, 1);
    if (how === "stopped") await stop();
    await mesh().client.remove([await member(id)], { force: true });
    if (how === "stopped") await scene.start();
    await scene.history(id, 2);
    await scene.untilCalls([{ gone: false }, { gone: true }]);
  },
);

test("jobs have labels and annotations, and event handlers get each raw change", async () => {
  const scene = new Scene(mesh());
  on.event("job", { ...scene.mine, id: "e" }, ({ kind, body }) => {
    scene.calls.push([kind, body.state, body.annotations]);
    throw new Error("no second try");
  });
  await only(sh(mesh(), "a", "true", { labels: scene.mine.labels }));
  await scene.start();
  const { stdout } = await mesh().muster(
    "run",
    "a",
    "test.ping",
    "--json",
    "--label",
    `scene=${scene.name}`,
    "--annotation",
    "why=a\nb",
  );
  await mesh().muster("job", "annotate", JSON.parse(stdout).job, "why-", "seen=yes");
  await scene.untilCalls([
    ["created", "running", { why: "a\nb" }],
    ["finished", "succeeded", { why: "a\nb" }],
    ["labelled", "succeeded", { seen: "yes" }],
  ]);
  expect(
    [...(await mesh().client.reactors.read(scene.name)).keys()].filter((key) => /^(cycle|history|cursor)/.test(key)),
  ).toEqual(["cursor/job"]);
  await expect(mesh().client.annotate("a", { long: "x".repeat(20_000) })).rejects.toThrow("limit of 16 KiB");
});
