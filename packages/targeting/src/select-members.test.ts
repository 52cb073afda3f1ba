import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Candidate, parseTarget, selectMembers } from "./index.ts";
import { budgets } from "./visit-members.ts";

const fixture: {
  members: Record<string, Omit<Candidate, "id">>;
  groups: Record<string, string>;
  cases: { target: string; matches?: string[]; error?: true }[];
} = JSON.parse(readFileSync(new URL("./fixtures/targets.json", import.meta.url), "utf8"));
const fleet = Object.entries(fixture.members).map(([id, member]) => ({ id, ...member }));
const groups = new Map(Object.entries(fixture.groups));

const member = (id: string, facts: Candidate["facts"] = {}): Candidate => ({ id, labels: {}, facts });
const many = (count: number) => Array.from({ length: count }, (_, n) => member(`web${n}`));

async function select(text: string, members: readonly Candidate[] = fleet, signal?: AbortSignal) {
  return (await selectMembers(parseTarget(text, groups), members, signal)).map(({ id }) => id);
}

describe("the reference cases", () => {
  it.each(fixture.cases)("$target", async ({ target, matches, error }) => {
    if (error) await expect(select(target)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    else expect((await select(target)).sort()).toEqual(matches);
  });
});

describe("syntax", () => {
  it.each([
    ["not (web* or db*)", "edge*"],
    ["not(web*)and(not(db*))", "edge*"],
    ["(db*)not(db1*)", "db2*"],
    ["((E@(web|db)(1)\\.))", "web1.* or db1.*"],
    ["(E@db[)1] or E@db2\\)?)", "db*"],
    ["(db[)1]*)", "db1*"],
    ["(L@db1.example.com,nosuch)", "db1*"],
    ["not N@backend", "edge*"],
    ["not g@os:Ubuntu", "*"],
    ["notweb* or android or order", "nosuch"],
    ["I@canary:*", "web2*"],
    ["I@canary:", "web2*"],
    ["I@os:* or G@env:*", "nosuch"],
    ["J@env:PROD", "N@prod"],
    ["G@@site@region@us", "*2.*"],
  ])("reads %j as %j", async (text, same) => {
    expect(await select(text)).toEqual(await select(same));
  });

  it("agrees with boolean algebra, and stays within onlyIds", async () => {
    const ids = [..."abcd"];
    type Model = { text: string; binding: number; holds: (id: string) => boolean };
    const wrap = (model: Model, binding: number) => (model.binding < binding ? `(${model.text})` : model.text);
    const { tree } = fc.letrec<{ tree: Model }>((tie) => ({
      tree: fc.oneof(
        { maxDepth: 5 },
        fc.tuple(fc.subarray(ids, { minLength: 1 }), fc.nat(2)).map(([some, form]) => ({
          text: [`L@${some}`, `[${some.join("")}]`, `(${some.join(" or ")})`][form] ?? "",
          binding: 3,
          holds: (id: string) => some.includes(id),
        })),
        tie("tree").map((a) => ({ text: `not ${wrap(a, 3)}`, binding: 3, holds: (id: string) => !a.holds(id) })),
        fc.tuple(tie("tree"), tie("tree"), fc.boolean()).map(([a, b, implied]) => ({
          text: `${wrap(a, 2)} ${implied && wrap(b, 2).startsWith("not") ? "" : "and"} ${wrap(b, 2)}`,
          binding: 2,
          holds: (id: string) => a.holds(id) && b.holds(id),
        })),
        fc.tuple(tie("tree"), tie("tree")).map(([a, b]) => ({
          text: `${a.text} or ${b.text}`,
          binding: 1,
          holds: (id: string) => a.holds(id) || b.holds(id),
        })),
      ),
    }));
    const members = ids.map((id) => member(id));
    await fc.assert(
      fc.asyncProperty(tree, async ({ text, holds }) => {
        const expected = ids.filter(holds);
        expect(await select(text, members)).toEqual(expected);
        expect(parseTarget(text, groups).onlyIds ?? ids).toEqual(expect.arrayContaining(expected));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("a large fleet", () => {
  const members = many(50_000);
  const ids = members.slice(0, 10_000).map(({ id }) => id);
  const yields = async (text: string, among: Candidate[]) => {
    let turned = false;
    setImmediate(() => {
      turned = true;
    });
    await select(text, among);
    return turned;
  };

  it("is matched against 10,000 ids, listed or joined by or", async () => {
    expect(await select(`L@${ids.toReversed()}`, members)).toEqual(ids);
    expect(await select(ids.join(" or "), members)).toEqual(ids);
  });

  it("yields to the event loop, which a small one does not", async () => {
    expect(await yields("E@.*7$", members)).toBe(true);
    expect(await yields("E@.*7$", many(10))).toBe(false);
  });

  it("stops when the signal aborts", async () => {
    const controller = new AbortController();
    const selecting = select("E@.*7$", members, controller.signal);
    controller.abort(new Error("gone"));
    await expect(selecting).rejects.toThrow("gone");
    await expect(select("*", [], controller.signal)).rejects.toThrow("gone");
  });
});

describe("runaway work", () => {
  const members = [member("good", { x: "b" }), member("hostile", { x: "a".repeat(250_000) })];

  it.each([
    ["nested repeats", "P@x:(a+)+b"],
    ["a negated pattern", "not P@x:(a|a)*b"],
    ["polynomial backtracking", "P@x:.*.*.*b"],
    ["backreferences", "P@x:(a*)\\1*b"],
    ["a long glob", `G@x:*${"a".repeat(4000)}b`],
    ["many globs", Array(1000).fill("G@x:*b").join(" or ")],
  ])("is refused by the member's name: %s", async (_, text) => {
    await expect(select(text, members)).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining('on member "hostile"'),
    });
    await select(`not L@hostile and (${text})`, members);
  });

  it("leaves room for plain patterns on the largest facts", async () => {
    expect(await select("P@x:.*b or P@x:.*?b or G@x:*ab*", members)).toEqual(["good"]);
  });

  it("bounds paths over wide facts", async () => {
    const wide = member("wide", { x: Array.from({ length: 50_000 }, () => ({})) });
    expect(await select("G@x:*:*:b", [wide])).toEqual([]);
    await expect(select(Array(500).fill("G@x:*:*:b").join(" or "), [wide])).rejects.toThrow('member "wide"');
  });

  it("bounds the total, and names the costliest member", async () => {
    const keys = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`k${n}`, 0]));
    const crowd = Array.from({ length: 50_000 }, (_, n) => member(`m${n}`, { x: n === 7 ? { ...keys, z: 0 } : keys }));
    await expect(select("G@x:*", crowd)).rejects.toThrow(new RegExp(`limit of ${budgets.totalSteps} steps.*"m7"`));
  });
});
