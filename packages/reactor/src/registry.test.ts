import { beforeEach, describe, expect, test } from "vitest";
import { diffOf } from "./diff.ts";
import { withEntry } from "./history.ts";
import { absent, explain, getDefaultRegistry, on, present, Registry, setDefaultRegistry } from "./index.ts";

beforeEach(() => setDefaultRegistry(new Registry()));

const web = {
  id: "web-1",
  online: true,
  labels: { role: "web", "a.b": "c" },
  facts: { cpus: 4 },
  annotations: { n: "" },
};
const one = () => {};
const two = () => {};

function chosen(causes, body = web, old = undefined) {
  return getDefaultRegistry()
    .choose("agent", causes, { body, old, new: body })
    .map(({ handler }) => handler.id);
}

test("`on` fills the default registry, or the one that it is given", () => {
  const registry = new Registry();
  on.create("job", { registry }, one);
  expect([registry.resources, getDefaultRegistry().resources]).toEqual([["job"], []]);
  on.event("agent", two);
  expect(getDefaultRegistry().resources).toEqual(["agent"]);
});

test("handlers come in the order registered, and for their cause alone", () => {
  on.create("agent", two);
  on.delete("agent", { id: "never" }, one);
  on.create("job", { id: "other" }, one);
  on.create("agent", one);
  expect(chosen(["create"])).toEqual(["two", "one"]);
});

test("one function is called once for causes that coincide, and for each of its fields", () => {
  on.create("agent", one);
  on.resume("agent", one);
  on.create("agent", { id: "a" }, two);
  on.resume("agent", { id: "b" }, two);
  on.field("agent", "labels.role", one);
  on.field("agent", ["labels", "a.b"], one);
  expect(chosen(["create", "resume"])).toEqual(["one", "a", "one/labels.role", "one/labels.a\\.b"]);
  expect(chosen(["resume"], web, web)).toEqual(["one", "b"]);
});

test("a field handler fires when its field comes, changes or goes", () => {
  on.field("agent", "labels.tier", { id: "f" }, one);
  const tier = (tier) => ({ ...web, labels: { tier } });
  const fires = (old, now) => chosen(["update"], now, old).length === 1;
  expect([fires(web, tier("a")), fires(tier("a"), tier("b")), fires(tier("a"), web)]).toEqual([true, true, true]);
  expect([fires(tier("a"), { ...tier("a"), online: false }), chosen(["create"]).length]).toEqual([false, 0]);
});

test("a sub-handler's id is under its parent's", () => {
  const registry = new Registry("parent/labels.tier");
  registry.add("agent", "create", {}, one);
  expect(registry.handlersOf("agent")[0].id).toBe("parent/labels.tier/one");
});

describe.each([
  [{ labels: { role: "web", tier: absent, "a.b": present }, annotations: { n: "" } }, undefined],
  [{ labels: { role: "db" } }, 'labels.role is "web", and must be "db"'],
  [{ labels: { constructor: present } }, "labels.constructor is absent, and must be present"],
  [{ annotations: { n: absent } }, 'annotations.n is "", and must be absent'],
  [{ labels: { tier: (value) => value === undefined } }, undefined],
  [{ field: "facts.cpus", value: (count) => count > 8 }, "facts.cpus is 4, which its predicate refuses"],
  [{ field: ["facts", "gpu"] }, "facts.gpu is absent, and must be present"],
  [{ when: ({ body }) => !body.online }, "`when` said no"],
  [{ when: async () => false }, "the filter on when threw: a filter cannot be async"],
])("the filter %j", (filters, rejection) => {
  test(rejection ?? "passes", () => {
    on.create("agent", filters, one);
    expect(chosen(["create"])).toEqual(rejection ? [] : ["one"]);
    expect(explain(getDefaultRegistry(), "agent", web)).toEqual([
      {
        handler: expect.stringMatching(/^one/),
        cause: "create",
        fires: !rejection,
        reason: rejection ?? expect.any(String),
      },
    ]);
  });
});

test.each([
  [() => on.create("agent", () => {}), "has no name"],
  [() => [one, two].map((run) => on.update("agent", { id: "x" }, run)), 'two different handlers have the id "x"'],
  [() => on.create("agents", one), 'there is no resource "agents"'],
  [() => on.create("agent", { label: {} }, one), 'has the option "label"'],
  [() => on.create("agent", { labels: { n: 1 } }, one), "needs its labels as an object"],
  [() => on.field("agent", "labels..x", one), "needs its field as a path"],
  [() => on.create("agent", { timeoutMs: "5s" }, one), "needs numbers"],
])("a wrong registration is an error: %#", (register, message) => {
  expect(register).toThrow(message);
});

test("a diff names each leaf that differs", () => {
  expect(diffOf({ a: { b: 1, c: [1] }, d: 1 }, { a: { c: [1, 2], e: 2 }, d: 1 })).toEqual([
    { op: "remove", path: ["a", "b"], old: 1, new: undefined },
    { op: "change", path: ["a", "c"], old: [1], new: [1, 2] },
    { op: "add", path: ["a", "e"], old: undefined, new: 2 },
  ]);
});

test("a full history keeps what gave up", () => {
  const history = Array.from({ length: 200 }, (_, attempt) => ({ attempt, outcome: "succeeded" })).reduce(withEntry, [
    { outcome: "gave up" },
  ]);
  expect([history.length, history[0].outcome, history.at(-1).attempt]).toEqual([50, "gave up", 199]);
});
