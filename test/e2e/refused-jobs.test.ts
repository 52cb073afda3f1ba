import type { RunOptions } from "@muster/client";
import { expect, test } from "vitest";
import { only, sh, sharedMesh } from "../support/fixtures.ts";

const mesh = sharedMesh({ agents: ["a"], split: true });

async function entriesOf(title: string) {
  const entries = [];
  for await (const entry of mesh().client.audit({ oldestFirst: true }))
    if (entry.details.title === title) entries.push(entry);
  return entries;
}

test.each<[string, string, string, RunOptions, string]>([
  ["secrets by facts", "G@kernel:Linux", "test.ping", { sensitive: true }, "cannot choose its members by facts"],
  ["an unknown module", "a", "ansible.builtin.nosuch", {}, "has no module"],
  ["a missing file", "a", "test.ping", { files: ["0".repeat(64)] }, "has not been uploaded"],
])(
  "a job that is refused for %s is in the audit log as refused, and only so",
  async (title, target, name, options, why) => {
    await expect(mesh().client.run(target, name, { ...options, title }).id).rejects.toThrow(why);
    expect(await entriesOf(title)).toMatchObject([{ members: ["a"], refusal: expect.stringContaining(why) }]);
  },
);

test.each<[string, RunOptions]>([
  ["another label", { labels: { a: "2" } }],
  ["no label", { labels: {} }],
  ["an annotation", { annotations: { b: "1" } }],
])("a request id that comes again with %s is refused, and the log says so", async (title, change) => {
  const run = (more = {}) =>
    mesh().client.run("a", "test.ping", { title, requestId: title, labels: { a: "1" }, ...more });
  const { job } = await only(run());
  await mesh().client.labelJob(job, { labels: { a: "changed since" } });
  expect(await run({ annotations: { "muster/depth": "2" } }).id).toBe(job);
  await expect(run({ annotations: { "muster/other": "2" } }).id).rejects.toMatchObject({ code: "ALREADY_EXISTS" });
  await expect(run(change).id).rejects.toMatchObject({ code: "ALREADY_EXISTS" });
  expect((await entriesOf(title)).at(-1)?.refusal).toContain("already used for something else");

  // As the first release stored it.
  const key = `muster:{job-result}:job:${job}`;
  const stored = String(await mesh().redis.call("HGET", key, "job"));
  await mesh().redis.call("HSET", key, "job", stored.replace("metadataDigest", "unknown"));
  expect(await run().id).toBe(job);
});

test("a retry's request id is refused with other members, but not because the first job was labelled since", async () => {
  const { job } = await only(sh(mesh(), "a", "false"));
  const retried = await mesh().client.retry(job, { requestId: "again" }).id;
  await mesh().client.labelJob(job, { labels: { a: "1" } });
  expect(await mesh().client.retry(job, { requestId: "again" }).id).toBe(retried);
  await expect(mesh().client.retry(job, { requestId: "again", includeLost: true }).id).rejects.toMatchObject({
    code: "ALREADY_EXISTS",
  });
});

test("the log says so if the mesh could not confirm a job or a change", async () => {
  const { job } = await only(sh(mesh(), "a", "true"));
  await mesh().services.get("job-result")?.stop("SIGKILL");
  const unavailable = { code: "UNAVAILABLE" };
  await expect(mesh().client.run("a", "test.ping", { title: "doubt" }).id).rejects.toMatchObject(unavailable);
  const unconfirmed = expect.stringContaining("job-result");
  expect((await entriesOf("doubt")).at(-1)?.details).toMatchObject({ unconfirmed });
  await expect(mesh().client.watch(job).cancel()).rejects.toMatchObject(unavailable);
  expect((await mesh().client.audit().next()).value).toMatchObject({
    action: "CancelJob",
    details: { job, unconfirmed },
  });
});
