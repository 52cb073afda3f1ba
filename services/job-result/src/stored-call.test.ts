import { blankModule, emptySpec, fromStruct, toStruct } from "@muster/protocol";
import { expect, test } from "vitest";
import { withoutSecrets } from "./stored-call.ts";

function keep(names: string[] | undefined, kwargs: object, more = {}) {
  const module = { ...blankModule, noLog: names ? { names } : null };
  const { invocation, withheld } = withoutSecrets({
    ...emptySpec().invocation,
    module,
    kwargs: toStruct(kwargs),
    ...more,
  });
  return { kwargs: fromStruct(invocation.kwargs), args: invocation.args, env: invocation.env, withheld };
}

test("leaves out a marked name at any depth", () => {
  const kwargs = { name: "db", key: "s3cret", users: [{ name: "ann", key: { part: "other" } }] };
  expect(keep(["key"], kwargs)).toMatchObject({
    kwargs: expect.toSatisfy((kept) => JSON.stringify(kept) === '{"name":"db","users":[{"name":"ann"}]}'),
    withheld: ["key", "users.0.key"],
  });
});

test("leaves out any text that repeats a secret, or gives a marked name a value", () => {
  const kwargs = {
    key: "s3cret",
    url: "db://ann:s3cret@host",
    list: ["s3cret", "b"],
    pairs: "a=1 key=x",
    json: '{"key": 1}',
  };
  expect(keep(["key"], kwargs, { args: ["login s3cret"], env: { A: "s3cret", B: "b" } })).toEqual({
    kwargs: { list: ["b"] },
    args: [],
    env: { B: "b" },
    withheld: ["key", "url", "pairs", "json", "list.0", "args.0", "env.A"],
  });
});

test("keeps no argument of a module whose marks are not known", () => {
  expect(keep(undefined, { name: "db" }, { args: ["x"] })).toEqual({
    kwargs: {},
    args: [],
    env: {},
    withheld: ["name", "args.0"],
  });
});
