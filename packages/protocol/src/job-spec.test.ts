import { expect, test } from "vitest";
import { mixesForms, requestFor, specOf } from "./job-spec.ts";
import { codecOf, definitionOf } from "./schema.ts";
import { toStruct } from "./struct.ts";

const { Run, Publish } = definitionOf("PublisherService");
const overTheWire = (request: object, rpc = Run) => rpc.requestDeserialize(rpc.requestSerialize(request));

const time = { seconds: 3 };
const pairs = { a: "b" };
const spec = {
  ...{ target: "web-*", title: "t", labels: pairs, annotations: { c: "d" } },
  invocation: {
    ...{ function: "f", args: ["x"], kwargs: toStruct(pairs), cwd: "/", env: pairs, timeout: time, splay: time },
    ...{ files: ["0"], user: "u", deliveries: true, check: true, diff: true },
  },
  policy: { waitOnline: time, rollout: { batch: 2, maxFailures: 1 }, sensitive: true },
};

test.each([Run, Publish])("every flat field of $path reaches the spec", (rpc) => {
  const request = overTheWire(requestFor(spec), rpc);
  const unset = Object.keys(request).filter((key) => !request[key]);
  expect(unset.filter((key) => key !== "dryRun")).toEqual(["requestId", "spec", "offeredFile"]);
  expect(specOf(request)).toEqual(codecOf("JobSpec").decode(codecOf("JobSpec").encode(spec)));
});

test.each([
  { invocation: { ...spec.invocation, addedLater: 1 } },
  { policy: { addedLater: true } },
  { policy: { rollout: { batch: 1, addedLater: 1 } } },
])("a job with a newer option has no flat field, so that the first release refuses it: %#", (change) => {
  expect(requestFor({ ...spec, ...change })).toEqual({ spec: { ...spec, ...change } });
});

test("a newer option that is not set leaves the request flat", () => {
  const request = requestFor({
    target: "*",
    invocation: { function: "f", addedLater: undefined, alsoLater: null, off: false, none: [] },
  });
  expect(overTheWire(request)).toMatchObject({ target: "*", function: "f", spec: null });
});

test("notices a flat field beside a spec", () => {
  const mixes = (request: object) => mixesForms(overTheWire(request));
  expect(
    [{ spec, sensitive: true }, { spec, env: pairs }, { spec, requestId: "r" }, { target: "*" }].map(mixes),
  ).toEqual([true, true, false, false]);
});
