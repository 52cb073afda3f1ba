import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { expect, onTestFinished, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { runToEnd, until } from "../support/process.ts";
import { storedFilesWith } from "../support/stored-files.ts";
import { TestMesh } from "../support/test-mesh.ts";

const mesh = sharedMesh({
  agents: ["a"],
  serve: ["--sensitive-retention", "6s", "--retention", "10s", "--grace", "1s", "--log-level", "debug"],
});

test("a sensitive job's arguments and output are its publisher's alone, and are erased", async () => {
  const other = await connect({
    dir: mesh().dir,
    token: await mesh().client.tokens.createApi({ name: "other", role: "admin" }),
  });
  onTestFinished(() => other.close());
  const job = sh(mesh(), "a", "echo s3cret-arg $E | tr 3 4; echo s5cret >&2; exit 7", {
    sensitive: true,
    env: { E: "s3cret-env" },
  });
  const failed = await only(mesh().client.run("a", "file.read", { args: ["/s6cret"], sensitive: true }));
  const result = await only(job);
  expect([result.stdout, failed.error]).toEqual(["s4cret-arg s4cret-env\n", expect.stringContaining("s6cret")]);

  const seenByOther = [
    await only(other.watch(result.job)),
    await only(other.watch(failed.job)),
    await other.job(result.job),
  ];
  expect(seenByOther).toMatchObject([
    { status: "failed", reason: "exit_code", exitCode: 7 },
    { status: "failed", reason: expect.not.stringMatching("unknown") },
    { withheld: true },
  ]);
  await expect(other.retry(result.job).id).rejects.toThrow(/sensitive/);
  const everywhere = [
    JSON.stringify([seenByOther, await mesh().client.jobs()]),
    mesh().logs,
    mesh().redis.appendOnlyText(),
  ];
  for (const text of everywhere) expect(text).not.toMatch(/s\dcret/);
  await until(
    "the agent to forget it",
    async () => (await runToEnd("grep", ["-r", "cret", mesh().agentDir("a")])).code === 1,
  );

  await until("it to be erased", async () => (await mesh().client.job(result.job)).withheld);
  expect(await only(job)).toEqual(seenByOther[0]);
  expect(
    (await dial(mesh(), asAdmin(mesh())).stub("JobResultService").GetJob({ jobId: result.job })).invocation,
  ).toBeNull();
  expect(await mesh().redis.call("KEYS", `*${result.job}*payloads`)).toEqual([]);
});

test("a sensitive job's files are deleted as soon as its output", async () => {
  const slow = await TestMesh.start({ agents: ["a"], serve: ["--sensitive-retention", "3s"] });
  onTestFinished(() => slow.stop());
  for (const name of ["s3cret", "public"]) {
    writeFileSync(join(slow.root, name), name);
    await only(slow.client.push("a", join(slow.root, name), `${slow.root}/copy/`, { sensitive: name === "s3cret" }));
  }
  await only(slow.client.pull("a", join(slow.root, "s3cret"), slow.root, { sensitive: true }));
  await until("them to go", async () => (await storedFilesWith(slow, "s3cret")).length === 0);
  expect([(await storedFilesWith(slow, "public")).join(), slow.logs]).toEqual([
    expect.stringContaining("contents"),
    expect.not.stringMatching(/[0-9a-f]{64}/),
  ]);
});

test("a plain job's arguments are in Redis, so the search above can find them", async () => {
  await only(sh(mesh(), "a", "echo n0t-secret"));
  expect(mesh().redis.appendOnlyText()).toContain("n0t-secret");
});

test("a sensitive job refuses a target that rests on facts, also through a group", async () => {
  await mesh().client.groups.set("linux", "G@kernel:Linux");
  for (const target of ["G@kernel:Linux", "a and not P@os:x", "S@127.0.0.1", "N@linux"]) {
    await expect(mesh().client.run(target, "test.ping", { sensitive: true }).id).rejects.toThrow(
      /cannot choose its members by facts/,
    );
  }
});

test("jobs expire and leave no key behind, whatever became of them", async () => {
  const gate = new Marker(mesh());
  await only(mesh().client.push("a", "LICENSE", `${gate.path}.copy`));
  const agent = await mesh().startAgent("b");
  await sh(mesh(), "*", `[ $MUSTER_MEMBER_ID = a ] || { kill -9 ${agent.pid}; ${gate.wait}; }`, {
    batch: 1,
    waitOnlineMs: 60_000,
  }).results();
  gate.open();

  await until("every job to expire", async () => (await mesh().client.jobs()).jobs.length === 0);
  const keys = async () =>
    ((await mesh().redis.call("KEYS", "muster:{[jf]*")) as string[])
      .map((key) => key.replace(/lease:[^:]+/, "lease"))
      .sort();
  await expect
    .poll(keys, { timeout: 40_000 })
    .toEqual([
      "muster:{file}:clock",
      "muster:{file}:format",
      ...["changes", "clock", "format", "lease:members", "lease:orders", "leases", "links", "uptime"].map(
        (name) => `muster:{job-result}:${name}`,
      ),
    ]);
});
