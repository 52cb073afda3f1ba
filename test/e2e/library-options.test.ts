import * as client from "@muster/client";
import * as reactor from "@muster/reactor";
import { describe, expect, test } from "vitest";
import { sharedMesh } from "../support/fixtures.ts";

const mesh = sharedMesh({});
const nosuch = { nosuch: 1 };

/** Awaits whatever a call returned, be it a promise, a job or a stream. */
async function outcomeOf(call: () => unknown): Promise<unknown> {
  const returned = await call();
  return returned?.[Symbol.asyncIterator] ? returned[Symbol.asyncIterator]().next() : returned;
}

/**
 * Every method of an object, and of the objects that it holds. They are found, not listed, so a new one is tried too.
 */
function methodsOf(api: object, path: string): [string, (...args: unknown[]) => unknown][] {
  const own = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(api)))
    .filter(([name, { value }]) => name !== "constructor" && typeof value === "function")
    .map(([name]) => [`${path}.${name}`, api[name].bind(api)]);
  return [...own, ...Object.entries(api).flatMap(([name, part]) => methodsOf(part, `${path}.${name}`))];
}

test("every call refuses an option that it does not know, before it does anything", async () => {
  const isFunction = ([, each]) => typeof each === "function" && !/^class\b/.test(String(each));
  const calls = [
    ...methodsOf(mesh().client, "mesh"),
    ...methodsOf(mesh().client.watch("any"), "job"),
    ...methodsOf(mesh().client.executions.watch("any"), "execution"),
    ...Object.entries({ ...client, ...reactor }).filter(isFunction),
  ];
  expect(calls.map(([name]) => name)).toEqual(expect.arrayContaining(["mesh.tokens.revoke", "job.cancel", "explain"]));
  for (const [name, call] of calls) {
    // Whichever parameter is the options, or if none is, it gets this.
    await expect(
      outcomeOf(() => call(...Array(6).fill(nosuch))),
      name,
    ).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining('there is no option "nosuch"'),
    });
  }
});

test("the refusal comes as the call's other failures do, and says what there is", async () => {
  const { client: api } = mesh();
  await expect(api.jobs(nosuch)).rejects.toThrow("jobs takes limit, page, since, until");
  await expect(api.run("*", "test.ping", { timeout: 5 }).id).rejects.toThrow('no option "timeout": use timeoutMs');
  await expect(api.pull("*", "a", "b", { mode: "0600" }).id).rejects.toThrow('no option "mode"');
  await expect(api.label("*", {}, { dryRun: true })).rejects.toThrow("label takes strict");
  await expect(api.audit(nosuch).next()).rejects.toThrow("nosuch");
  await expect(api.jobs("failed")).rejects.toThrow("the options of jobs must be an object");
  await expect(api.tokens.createApi({ name: "t", role: "viewer", scope: nosuch })).rejects.toThrow("nosuch");
  expect(await Promise.all(["*"].map(api.members.bind(api)))).toEqual([{ members: [], unknownIds: [] }]);
});

describe("a reactor", () => {
  test.each(Object.keys(reactor.on))("refuses them in on.%s, before its function or after", (cause) => {
    const register = (...rest) => reactor.on[cause]("agent", ...(cause === "field" ? ["online"] : []), ...rest);
    const options = { id: "h", registry: new reactor.Registry() };
    expect(() => register({ ...options, ...nosuch }, () => {})).toThrow('"nosuch"');
    expect(() => register(options, () => {}, nosuch)).toThrow("options come before its function");
    expect(() => register(function named() {}, nosuch)).toThrow("is not a function");
  });

  test("refuses them in each of its classes, and retries for a handler that has none", () => {
    const { Registry, on, ...others } = reactor;
    const errors = Object.values(others).filter((each) => /^class\b/.test(String(each)));
    expect(errors).toContain(reactor.TemporaryError);
    for (const Class of errors) expect(() => new Class("why", nosuch)).toThrow("nosuch");
    expect(() => new Registry(nosuch)).toThrow("nosuch");
    expect(() => on.event("job", { id: "h", retries: 3 }, () => {})).toThrow("never tried again");
  });
});
