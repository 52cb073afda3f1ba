import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, type Mesh } from "@muster/client";
import { jobIdOf } from "@muster/protocol";
import { describe, expect, onTestFinished, test } from "vitest";
import { Marker, only, sh, sharedMesh, untilRun } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const mesh = sharedMesh({ agents: ["a", "b"], serve: ["--sensitive-retention", "1s"] });

const json = async (...args: string[]) => jsonLines((await mesh().muster(...args, "--json")).stdout);
const idsOf = ({ jobs }: { jobs: { id: string }[] }) => jobs.map(({ id }) => id);

async function finished(target: string, script: string, options = {}): Promise<string> {
  const job = sh(mesh(), target, script, options);
  await job.results();
  return job.id;
}

let tokens = 0;
async function as(role, scope?): Promise<Mesh> {
  const token = await mesh().client.tokens.createApi({ name: `token-${tokens++}`, role, scope });
  const client = await connect({ server: mesh().address, ca: join(mesh().dir, "ca.pem"), token });
  onTestFinished(() => client.close());
  return client;
}

test("a member's history has a line for each run, newest first, with its result and no output", async () => {
  const since = new Date().toISOString();
  const gate = new Marker(mesh());
  const first = await finished("*", "echo out; exit 3");
  await finished("b", "true");
  const second = (await only(mesh().client.run("a", "no.such"))).job;
  const third = await sh(mesh(), "a", gate.wait, { sensitive: true }).id;
  await untilRun(mesh(), third, "a", "running");

  const lines = await json("history", "a", "--since", since);
  gate.open();
  const { stdout: _, stderr: __, ...result } = (await json("job", "show", first, "--member", "a"))[0];
  const about = { function: "cmd.run", preview: "echo out; exit 3", publisher: "admin", createdAt: expect.any(String) };
  expect(lines).toEqual([
    expect.objectContaining({ job: third, status: "running", preview: "" }),
    expect.objectContaining({ job: second, reason: "no_such_function", error: expect.stringContaining("no.such") }),
    { ...result, ...about },
  ]);
  expect((await mesh().muster("history", "a")).stdout).toMatch(
    new RegExp(`${first} .* admin +failed, exit 3 +cmd.run echo`),
  );
  expect((await mesh().muster("history", "nobody")).stderr).toContain("no member has the id nobody");
});

test("jobs are listed by member, label and time, in pages with no gap and no repeat", async () => {
  const { client } = mesh();
  const all: string[] = [];
  for (let i = 0; i < 12; i++) {
    all.unshift(await finished(i % 2 ? "a" : "b", "true", { labels: { set: "x", third: String(i % 3 === 0) } }));
  }
  const paged = async (filter: object) => {
    const ids: string[] = [];
    for (let page: string | undefined = ""; page !== undefined; ) {
      const listed = await client.jobs({ ...filter, limit: 2, page });
      ids.push(...idsOf(listed));
      page = listed.next;
    }
    return ids;
  };
  const since = new Date((await client.job(all[11])).createdAt);
  const until = new Date((await client.job(all[4])).createdAt);
  expect(await paged({ labels: { set: "x" } })).toEqual(all);
  expect(await paged({ since, until })).toEqual(all.slice(5));
  expect(await paged({ member: "a", since })).toEqual(all.filter((_, i) => i % 2 === 0));
  const flags = ["--member", "a", "--label", "set=x", "--label", "third=true", "--since", "1h"];
  expect((await json("job", "list", ...flags)).map(({ id }) => id)).toEqual([all[2], all[8]]);

  await client.labelJob(all[3], { labels: { set: "y" } });
  expect(await paged({ labels: { set: "y" } })).toEqual([all[3]]);
  expect(await paged({ labels: { set: "x" } })).toEqual(all.toSpliced(3, 1));
});

test("a token with a scope learns nothing of other members from history, filters or ids", async () => {
  const both = await finished("*", "true");
  const other = await finished("b", "true");
  const scoped = await as("viewer", { target: "a" });
  expect((await scoped.history("a", { limit: 1 })).runs).toMatchObject([{ job: both }]);
  expect([(await scoped.history("b")).runs, (await scoped.jobs({ member: "b" })).jobs]).toEqual([[], []]);
  await expect(scoped.job(other.slice(0, 12))).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("an id may be cut short while that leaves one job", async () => {
  const client = await as("operator");
  const stored = await mesh().redis.call(
    "HGET",
    `muster:{job-result}:job:${await client.run("a", "test.ping").id}`,
    "job",
  );
  const uid = JSON.parse(stored).owner;
  const seen = new Map<string, string>();
  let requestIds: string[] = [];
  for (let i = 0; requestIds.length === 0; i++) {
    const prefix = jobIdOf(uid, `r${i}`).slice(0, 6);
    if (seen.has(prefix)) requestIds = [seen.get(prefix), `r${i}`];
    seen.set(prefix, `r${i}`);
  }
  const [one, two] = await Promise.all(requestIds.map((requestId) => client.run("a", "test.ping", { requestId }).id));
  expect(await mesh().muster("job", "show", one.slice(0, 6))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(new RegExp(`several jobs.*${two}.*give more digits`)),
  });
  for (const length of [12, 19]) expect(await json("job", "watch", two.slice(0, length))).toMatchObject([{ job: two }]);
});

test("job show names each option by its flag", async () => {
  const { job } = await only(sh(mesh(), "a", "cat", { stdin: "x", okExitCodes: [0, 1], singleMember: true }));
  expect((await mesh().muster("job", "show", job)).stdout.split("\n")[1]).toBe("with --ok-exit 0,1 --stdin --raw");
});

test("job show gives the whole call, and the runs that are asked for", async () => {
  const script = `${"true; ".repeat(60)}[ $MUSTER_MEMBER_ID = a ] || exit 1 # rm -rf\r\x1b[2K`;
  const options = ["--cwd", "/tmp", "--env", "A=b c", "--timeout", "90s", "--batch", "1,50%", "--max-failures", "50%"];
  const [{ job }] = await json("sh", "*", ...options, script);
  expect((await mesh().muster("job", "show", job)).stdout.split("\n").slice(0, 2)).toEqual([
    expect.stringContaining(`cmd.run ${JSON.stringify(script)} on *, by admin`),
    'with --cwd /tmp --env A="b c" --timeout 1m30s --batch 1,50% --max-failures 50%',
  ]);
  const call = { function: "cmd.run", args: [script], kwargs: {}, cwd: "/tmp", env: { A: "b c" }, timeoutMs: 90_000 };
  expect(await json("job", "show", job, "--spec")).toEqual([
    { id: job, target: "*", ...call, batch: [1, "50%"], maxFailures: "50%" },
  ]);
  expect(await json("job", "show", job, "--status", "failed,lost")).toMatchObject([{ agent: "b" }]);
  expect(await json("job", "show", job, "--member", "a")).toMatchObject([{ agent: "a" }]);
  expect(await mesh().muster("job", "show", job, "--member", "c")).toMatchObject({ code: 2 });
  expect(await mesh().muster("job", "show", job, "--status", "broken")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"broken"'),
  });
});

test("the audit log is filtered by the mesh, and says how each job ended", async () => {
  const client = await as("operator", { target: "a" });
  const name = `token-${tokens - 1}`;
  const since = new Date().toISOString();
  const { job } = await only(client.run("a", "cmd.run", { args: ["false"] }));
  await client.run("b", "test.ping").id.catch(() => {});
  await finished("b", "true");
  const outcome = { state: "failed", counts: { failed: 1 } };
  expect(await json("audit", "--who", name, "--member", "a")).toMatchObject([{ details: { job }, outcome }]);
  expect(await json("audit", "--since", since, "--refused")).toMatchObject([{ who: `token ${name}` }]);
  expect(await json("audit", "--who", name, "--until", since)).toEqual([]);
  expect(await json("audit", "--since", since, "--action", "Run", "--after", "0-0")).toMatchObject([
    { outcome },
    {},
    {},
  ]);
  expect((await mesh().muster("audit", "--job", job.slice(0, 8))).stdout).toMatch(new RegExp(`${job} +1 failed`));
});

describe("a module's arguments", () => {
  const source = '#!/bin/sh\n# WANT_JSON\necho \'{"failed": true, "msg": "no"}\'\n';

  /** Runs it, and waits until the whole call has been erased. */
  async function failing(client: Mesh, kwargs: object): Promise<string> {
    writeFileSync(join(mesh().root, "restart.sh"), source);
    await mesh().muster("module", "add", join(mesh().root, "restart.sh"));
    const { job } = await only(client.run("a", "restart", { kwargs, diff: true }));
    await until(
      "the erasure",
      async () => !(await mesh().redis.call("HEXISTS", `muster:{job-result}:job:${job}`, "invocation")),
    );
    return job;
  }

  test("are kept encrypted for their publisher and administrators with no scope, who can retry", async () => {
    const publisher = await as("operator");
    const job = await failing(publisher, { name: "nginx-s3rvice" });
    for (const reader of [publisher, mesh().client]) {
      expect(await reader.spec(job)).toEqual({
        id: job,
        target: "a",
        function: "restart",
        args: [],
        kwargs: { name: "nginx-s3rvice" },
        diff: true,
      });
      expect((await reader.history("a", { limit: 1 })).runs).toMatchObject([{ preview: "name=nginx-s3rvice" }]);
    }
    for (const reader of [await as("operator"), await as("admin", { target: "*" })]) {
      expect(await reader.spec(job)).toEqual({
        id: job,
        target: "a",
        function: "restart",
        diff: true,
        withheld: ["*"],
      });
      expect(await reader.job(job)).toMatchObject({ preview: "" });
      await expect(reader.retry(job).id).rejects.toMatchObject({ code: "FAILED_PRECONDITION" });
    }
    const retried = await only(mesh().client.retry(job));
    expect(await mesh().client.spec(retried.job)).toMatchObject({ kwargs: { name: "nginx-s3rvice" } });
    expect(mesh().redis.appendOnlyText()).not.toContain("nginx-s3rvice");
  });

  test("are kept without those that are secret, and then the job cannot be retried", async () => {
    const job = await failing(mesh().client, { name: "db", password: "hunter22" });
    expect(await json("job", "show", job, "--spec")).toMatchObject([
      { kwargs: { name: "db" }, withheld: ["password"] },
    ]);
    const { stdout } = await mesh().muster("job", "show", job);
    expect(stdout).toContain("restart name=db (withheld: password) on a");
    expect(await mesh().muster("job", "retry", job)).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("(password)"),
    });
    expect(JSON.stringify([await mesh().client.spec(job), await mesh().client.job(job)])).not.toContain("hunter22");
  });
});

describe("the record of a play", () => {
  const task = (name: string, outcome = "ok") => ({ member: "a", name, action: "ping", outcome });
  const namesIn = async (id: string) => (await only(mesh().client.watch(id))).tasks.map(({ name }) => name);

  test("drops a repeated report, and does not call a host a success after a gap", async () => {
    const { plays } = mesh().client;
    const [whole, holed] = [await plays.begin(["a"]), await plays.begin(["a"])];
    await plays.report(whole, { offset: 0, tasks: [task("one")] });
    for (const _ of [1, 2])
      await plays.report(whole, { offset: 0, tasks: [task("one"), task("two")], end: "finished" });
    await plays.report(holed, { offset: 1, tasks: [task("two")], end: "finished" });
    expect(await namesIn(whole)).toEqual(["one", "two"]);
    expect(await only(mesh().client.watch(holed))).toMatchObject({ status: "lost", reason: "record_lost" });
  });

  test("is lost when its controller goes silent, until that reports its end", async () => {
    const id = await mesh().client.plays.begin(["a"]);
    await mesh().redis.call("ZADD", "muster:{job-result}:plays", 0, id);
    expect(await only(mesh().client.watch(id))).toMatchObject({ status: "lost", reason: "controller_silent" });
    await mesh().client.plays.report(id, { offset: 0, tasks: [task("late")], end: "finished" });
    expect(await only(mesh().client.watch(id))).toMatchObject({ status: "succeeded", tasks: [{ name: "late" }] });
  });

  test("is written only by the token that began it, and only within its scope", async () => {
    const id = await mesh().client.plays.begin(["a"]);
    const other = await as("operator", { target: "a" });
    const denied = { code: "PERMISSION_DENIED" };
    await expect(other.plays.report(id, { offset: 0, end: "finished" })).rejects.toMatchObject(denied);
    await expect(other.plays.begin(["a", "b"])).rejects.toMatchObject(denied);
    await expect(other.run("a", "test.ping", { parent: id }).id).rejects.toMatchObject({ reason: "no_such_parent" });
    const stranger = { offset: 0, tasks: [{ ...task("x"), member: "b" }] };
    await expect(mesh().client.plays.report(id, stranger)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  });
});
