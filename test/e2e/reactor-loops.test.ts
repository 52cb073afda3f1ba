import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { on } from "@muster/reactor";
import { expect, test } from "vitest";
import { only, sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { ReactorFixture } from "../support/reactor-fixture.ts";

const mesh = sharedMesh({ agents: ["a"] });

test("a handler that keeps triggering itself is slowed and reported, on a member or through jobs", async () => {
  const fixture = new ReactorFixture(mesh());
  on.update("agent", { ...fixture.mine, id: "member" }, ({ body }) => fixture.tier(body.id, `${body.labels.tier}+`));
  on.create("job", { ...fixture.mine, id: "job" }, ({ mesh }) =>
    mesh.run("a", "test.ping", { labels: fixture.mine.labels }),
  );
  on.event("agent", { registry: fixture.registry, id: "event", labels: { echo: fixture.name } }, ({ body, mesh }) =>
    mesh.label(body.id, { tier: `${body.labels.tier}+` }),
  );
  const id = await fixture.add();
  await fixture.start();
  await fixture.add("echo", { fixture: "none", echo: fixture.name });
  await Promise.all([fixture.tier(id, "+"), mesh().client.run("a", "test.ping", { labels: fixture.mine.labels }).id]);
  await until("the note", async () => (await fixture.history(id, 11)).includes("member 0 slowed"));
  for (const handler of ["job", "event"])
    await until("the report", () => new RegExp(`"handler":"${handler}".*keep triggering itself`).test(fixture.log));
});

test("a loop that goes through other objects is slowed and reported too", async () => {
  const fixture = new ReactorFixture(mesh());
  const [x, p] = [await fixture.add("x"), await fixture.add("p")];
  const partner = { [p]: await fixture.add("q"), [`${fixture.name}-q`]: p };
  on.field("agent", "labels.tier", { ...fixture.mine, id: "publish" }, async ({ mesh }) => {
    await mesh.run("a", "test.ping", { labels: fixture.mine.labels }).id;
  });
  on.update("job", { ...fixture.mine, id: "relabel" }, async ({ body, mesh }) => {
    await sleep(20);
    await mesh.label(x, { tier: body.id });
  });
  on.field("agent", "labels.ball", { ...fixture.mine, id: "pass" }, ({ body, mesh }) =>
    mesh.label(partner[body.id], { ball: `${body.labels.ball}+` }),
  );
  await fixture.start();
  await Promise.all([fixture.tier(x, "first"), mesh().client.label(p, { ball: "+" })]);
  for (const handler of ["(publish|relabel)", "pass"])
    await until("the report", () => new RegExp(`"handler":"${handler}.*keep triggering itself`).test(fixture.log));
});

test("a handler that retries every failed job is a loop", async () => {
  const fixture = new ReactorFixture(mesh());
  const when = ({ body }) => body.state === "failed";
  on.update("job", { ...fixture.mine, id: "h", when }, ({ body, mesh }) => mesh.retry(body.id).id);
  await fixture.start();
  await only(mesh().client.run("a", "test.nosuch", { labels: fixture.mine.labels }));
  await until("the report", () => fixture.log.includes("keep triggering itself"));
});

test("a handler whose edits change nothing is not blamed for the changes that follow", async () => {
  const fixture = new ReactorFixture(mesh());
  const id = await fixture.add();
  on.field("agent", "labels.tier", { ...fixture.mine, id: "h" }, async ({ mesh }) => {
    fixture.calls.push((await mesh.annotate(id, { seen: "yes" })).changedIds.length);
  });
  await fixture.start();
  for (let i = 1; i <= 13; i++) {
    await fixture.tier(id, `tier-${i}`);
    await until("its call", () => fixture.calls.length === i);
  }
  expect([fixture.calls.join(""), fixture.log.includes("triggering itself")]).toEqual(["1000000000000", false]);
});

test("a handler whose job changes its member's facts is a loop", async () => {
  const fixture = new ReactorFixture(mesh());
  const facts = join(mesh().root, "facts.json");
  writeFileSync(facts, '{ "count": 0 }');
  await mesh().startAgent(fixture.name, "--facts", facts);
  await mesh().client.label(fixture.name, fixture.mine.labels);
  on.field("agent", "facts.count", { ...fixture.mine, id: "h" }, ({ body, mesh, new: count }) => {
    writeFileSync(facts, JSON.stringify({ count: count + 1 }));
    mesh.run(body.id, "facts.refresh", { splayMs: 50 });
  });
  await fixture.start();
  await until("the report", () => fixture.log.includes("keep triggering itself"));
});

test("changes from outside are not blamed on a handler that is always at work when they come", async () => {
  const fixture = new ReactorFixture(mesh());
  let last = -1;
  on.field("agent", "labels.tier", { ...fixture.mine, id: "h" }, async ({ new: now }) => {
    fixture.calls.push(Number(now));
    await until("the next change", () => last > Number(now) || last === 12);
  });
  on.event("agent", { ...fixture.mine, id: "e" }, ({ body }) => {
    last = Number(body.labels.tier);
  });
  const id = await fixture.add();
  await fixture.start();
  const values = Array.from({ length: 13 }, (_, i) => i);
  for (const value of values) {
    await fixture.tier(id, String(value));
    if (value < 10) await until("its turn", () => fixture.calls.includes(value));
    else await fixture.history(id, 10);
  }
  await fixture.untilCalls(values);
  expect(fixture.log).not.toContain("triggering itself");
});
