import { definitionOf, limits } from "@muster/protocol";
import { expect, test } from "vitest";
import { checkJob, checkScope, requestedSpec } from "./check-job.ts";

const { requestSerialize, requestDeserialize } = definitionOf("PublisherService").Run;
const specFrom = (request: object) => requestedSpec(requestDeserialize(requestSerialize(request)));

test("a flat request and a spec ask for the same job", () => {
  const spec = { target: "*", invocation: { function: "f", args: ["a"] } };
  expect(specFrom({ spec })).toEqual(specFrom({ target: "*", function: "f", args: ["a"] }));
});

test.each([
  [{ spec: { target: "*" }, check: true }, "and not both"],
  [{ spec: { invocation: { function: "f", module: { name: "m" } } } }, "only the mesh sets"],
  [{ spec: { invocation: { function: "f", catalogue: [{}] } } }, "only the mesh sets"],
  [{ spec: { target: "*" } }, "a job needs a function"],
  [{ function: "a b" }, "is not the name of a function"],
  [{ function: "f", title: "t".repeat(limits.nameLength + 1) }, "the title has 254 characters"],
  [{ function: "f", user: "-oProxyCommand" }, "is not the name of a user"],
  [{ function: "f", env: { "A=B": "" } }, "cannot be the name of an environment variable"],
  [{ function: "f", files: ["../key"] }, "is not a SHA-256"],
  [{ function: "f", timeout: {} }, "the timeout must be above 0"],
  [{ function: "f", splay: { seconds: -1 } }, "the splay cannot be negative"],
  [{ function: "f", waitOnline: { seconds: 25 * 86_400 } }, "over the limit of 24d"],
  [{ function: "f", rollout: { batchPercent: 101 } }, "at most 100%"],
  [{ function: "f", labels: { "a b": "" } }, 'the label key "a b"'],
])("refuses %j", (request, words) => {
  expect(() => checkJob(specFrom(request), "id")).toThrow(words);
});

test("a refusal does not repeat a variable's value", () => {
  const spec = specFrom({ function: "f", env: { KEY: "s3cr3t\0" } });
  expect(() => checkJob(spec, "id")).toThrow(/^the environment variable "KEY" holds a NUL character$/);
});

test("a scope that names functions also limits the variables and the user", () => {
  const scope = { functions: ["test.*"], env: ["APP_*"], users: [] };
  const check = (request: object) => () =>
    checkScope(specFrom(request).invocation, { kind: "token", name: "t", scope });
  expect(check({ function: "test.ping", env: { APP_X: "" } })).not.toThrow();
  expect(check({ function: "cmd.run" })).toThrow("cmd.run is outside the scope");
  expect(check({ function: "test.ping", env: { LD_PRELOAD: "" } })).toThrow('the variable "LD_PRELOAD" is outside');
  expect(check({ function: "test.ping", user: "root" })).toThrow("the user root is outside");
});
