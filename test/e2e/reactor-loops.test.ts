import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { on } from "@muster/reactor";
import { expect, test } from "vitest";
import { only, sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { Scene } from "../support/reactor-scene.ts";

const mesh = sharedMesh({ agents: ["a"] });

test("a handler that keeps triggering itself is slowed and reported, on a member or through jobs", async () => {
  const scene = new Scene(mesh());
  on.update("agent", { ...scene.mine, id: "member" }, ({ body }) => scene.tier(body.id, `${body.labels.tier}+`));
  on.create("job", { ...scene.mine, id: "job" }, ({ mesh }) =>
    mesh.run("a", "test.ping", { labels: scene.mine.labels }),
  );
  on.event("agent", { registry: scene.registry, id: "event", labels: { echo: scene.name } }, ({ body, mesh }) =>
    mesh.label(body.id, { tier: `${body.labels.tier}+` }),
  );
  const id = await scene.add();
  await scene.start();
  await scene.add("echo", { scene: "none", echo: scene.name });
  await Promise.all([scene.tier(id, "+"), mesh().client.run("a", "test.ping", { labels: scene.mine.labels }).id]);
  await until("the note", async () => (await scene.history(id, 11)).includes("member 0 slowed"));
  for (const handler of ["job", "event"])
    await until("the report", () => new RegExp(`"handler":"${handler}".*keep triggering itself`).test(scene.log));
});

test("a loop that goes through other objects is slowed and reported too", async () => {
  const scene = new Scene(mesh());
  const [x, p] = [await scene.add("x"), await scene.add("p")];
  const partner = { [p]: await scene.add("q"), [`${scene.name}-q`]: p };
  on.field("agent", "labels.tier", { ...scene.mine, id: "publish" }, async ({ mesh }) => {
    await mesh.run("a", "test.ping", { labels: scene.mine.labels }).id;
  });
  on.update("job", { ...scene.mine, id: "relabel" }, async ({ body, mesh }) => {
    await sleep(20);
    await mesh.label(x, { tier: body.id });
  });
  on.field("agent", "labels.ball", { ...scene.mine, id: "pass" }, ({ body, mesh }) =>
    mesh.label(partner[body.id], { ball: `${body.labels.ball}+` }),
  );
  await scene.start();
  await Promise.all([scene.tier(x, "first"), mesh().client.label(p, { ball: "+" })]);
  for (const handler of ["(publish|relabel)", "pass"])
    await until("the report", () => new RegExp(`"handler":"${handler}.*keep triggering itself`).test(scene.log));
});

test("a handler that retries every failed job is a loop", async () => {
  const scene = new Scene(mesh());
  const when = ({ body }) => body.state === "failed";
  on.update("job", { ...scene.mine, id: "h", when }, ({ body, mesh }) => mesh.retry(body.id).id);
  await scene.start();
  await only(mesh().client.run("a", "test.nosuch", { labels: scene.mine.labels }));
  await until("the report", () => scene.log.includes("keep triggering itself"));
});

test("a handler whose edits change nothing is not blamed for the changes that follow", async () => {
  const scene = new Scene(mesh());
  const id = await scene.add();
  on.field("agent", "labels.tier", { ...scene.mine, id: "h" }, async ({ mesh }) => {
    scene.calls.push((await mesh.annotate(id, { seen: "yes" })).changedIds.length);
  });
  await scene.start();
  for (let i = 1; i <= 13; i++) {
    await scene.tier(id, `tier-${i}`);
    await until("its call", () => scene.calls.length === i);
  }
  expect([scene.calls.join(""), scene.log.includes("triggering itself")]).toEqual(["1000000000000", false]);
});

test("a handler whose job changes its member's facts is a loop", async () => {
  const scene = new Scene(mesh());
  const facts = join(mesh().root, "facts.json");
  writeFileSync(facts, '{ "count": 0 }');
  await mesh().startAgent(scene.name, "--facts", facts);
  await mesh().client.label(scene.name, scene.mine.labels);
  on.field("agent", "facts.count", { ...scene.mine, id: "h" }, ({ body, mesh, new: count }) => {
    writeFileSync(facts, JSON.stringify({ count: count + 1 }));
    mesh.run(body.id, "facts.refresh", { splayMs: 50 });
  });
  await scene.start();
  await until("the report", () => scene.log.includes("keep triggering itself"));
});

test("changes from outside are not blamed on a handler that is always at work when they come", async () => {
  const scene = new Scene(mesh());
  let last = -1;
  on.field("agent", "labels.tier", { ...scene.mine, id: "h" }, async ({ new: now }) => {
    scene.calls.push(Number(now));
    await until("the next change", () => last > Number(now) || last === 12);
  });
  on.event("agent", { ...scene.mine, id: "e" }, ({ body }) => {
    last = Number(body.labels.tier);
  });
  const id = await scene.add();
  await scene.start();
  const values = Array.from({ length: 13 }, (_, i) => i);
  for (const value of values) {
    await scene.tier(id, String(value));
    if (value < 10) await until("its turn", () => scene.calls.includes(value));
    else await scene.history(id, 10);
  }
  await scene.untilCalls(values);
  expect(scene.log).not.toContain("triggering itself");
});
