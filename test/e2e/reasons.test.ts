// The reasons that take a crash or a broken context are checked where test/faults and the tests of contexts make those.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RunOptions } from "@muster/client";
import { beforeAll, expect, test } from "vitest";
import { muster } from "../../packages/protocol/src/generated/codecs.js";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const mesh = sharedMesh({ agents: ["a", "b"] });

beforeAll(async () => {
  await mesh().startAgent("strict", "--allow", "test.*");
  const modules = {
    "large.js": 'export default () => "x".repeat(3_000_000);',
    "silent.sh": "#!/bin/sh\n# WANT_JSON\n",
    "refuses.sh": '#!/bin/sh\n# WANT_JSON\necho \'{"failed": true, "msg": "interrupted: no"}\'; exit 1\n',
  };
  for (const [name, source] of Object.entries(modules)) {
    writeFileSync(join(mesh().root, name), source);
    expect(await mesh().muster("module", "add", join(mesh().root, name))).toMatchObject({ code: 0 });
  }
});

test.each<[string | undefined, string, RunOptions]>([
  [undefined, "cmd.run", { args: ["true"] }],
  ["exit_code", "cmd.run", { args: ["exit 3"] }],
  ["exit_code", "cmd.run", { args: ["kill -KILL $$"] }],
  ["timeout", "cmd.run", { args: ["sleep 600"], timeoutMs: 100 }],
  ["cannot_start", "cmd.exec", { args: ["no-such-program"] }],
  ["cannot_start", "cmd.run", { args: ["true"], cwd: "/no/such/folder" }],
  ["context_failed", "cmd.run", { args: ["true"], user: "no-such-user" }],
  ["no_such_function", "cmd.runn", {}],
  ["invalid_arguments", "cmd.run", {}],
  ["invalid_arguments", "file.write", { args: ["/no/content"] }],
  ["function_failed", "sys.doc", { args: ["cmd.runn"] }],
  ["check_unsupported", "cmd.run", { args: ["true"], check: true }],
  ["function_failed", "file.read", { args: ["/no/such/file"] }],
  ["function_failed", "refuses", {}],
  ["function_failed", "silent", {}],
  ["value_too_large", "large", {}],
])("gives %s for %s %j", async (reason, name, options) => {
  expect((await only(mesh().client.run("a", name, options))).reason).toBe(reason);
});

test("gives not_allowed for what the agent's allow-list refuses", async () => {
  expect(await only(sh(mesh(), "strict", "true"))).toMatchObject({ status: "failed", reason: "not_allowed" });
});

test("tells a stopped rollout from a cancellation", async () => {
  expect(await sh(mesh(), "L@a,b", "false", { batch: 1 }).results()).toMatchObject([
    { reason: "exit_code" },
    { status: "skipped", reason: "rollout_stopped" },
  ]);
  const begun = new Marker(mesh());
  const job = sh(mesh(), "L@a,b", `${begun.add()}; sleep 600`, { batch: 1 });
  await begun.untilLines();
  await job.cancel();
  expect(await job.results()).toMatchObject([
    { status: "skipped", reason: "cancelled" },
    { status: "cancelled", reason: "cancelled" },
  ]);
});

test("gives download_failed for a pull whose files cannot be stored", async () => {
  const file = join(mesh().root, "large.js");
  expect(await only(mesh().client.pull("a", file, file))).toMatchObject({
    status: "failed",
    reason: "download_failed",
  });
});

test("a reused request id names its job in the error's details", async () => {
  const jobId = await sh(mesh(), "a", "true", { requestId: "once" }).id;
  await expect(sh(mesh(), "a", "false", { requestId: "once" }).id).rejects.toMatchObject({
    code: "ALREADY_EXISTS",
    reason: "request_id_reused",
    details: { jobId },
  });
});

test("a spec is the same request as its flat form, and is audited alike", async () => {
  const { Publish } = dial(mesh(), asAdmin(mesh()), "publisher").stub("PublisherService");
  const spec = { target: "a", title: "as a spec", invocation: { function: "cmd.run", args: ["echo 42"] } };
  const { jobId } = await Publish({ spec, requestId: "either" });
  expect(await only(mesh().client.watch(jobId))).toMatchObject({ stdout: "42\n" });
  expect((await mesh().client.audit().next()).value).toMatchObject({
    details: { job: jobId, function: "cmd.run", target: "a", title: "as a spec" },
  });
  expect(await sh(mesh(), "a", "echo 42", { title: "as a spec", requestId: "either" }).id).toBe(jobId);
});

test("the manual lists every reason, and no other", () => {
  const names = Object.keys(muster.v1.ResultReason).slice(1);
  const documented = readFileSync("docs/results.md", "utf8").match(/(?<=^\| `)\w+/gm);
  expect(documented?.sort()).toEqual(names.map((name) => name.replace("RESULT_REASON_", "").toLowerCase()).sort());
});
