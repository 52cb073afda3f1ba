import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JobHandle } from "@muster/client";
import { expect, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { Marker, sh, sharedMesh } from "../support/fixtures.ts";
import { bearer, post, postJson, readLines } from "../support/http.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const mesh = sharedMesh({ agents: ["web-1", "web-2", "web-10", "db-1", "db-2"], web: true });
const call = (rpc: string, body: object, token = asAdmin(mesh()).token) =>
  until("a whole answer", async () => {
    const answer = await postJson(mesh().webUrl, rpc, body, bearer(token));
    return answer.partial ? undefined : answer;
  });

async function finished(job: JobHandle): Promise<string> {
  await job.results();
  return job.id;
}

async function watchRuns(jobId: string, token = asAdmin(mesh()).token) {
  const { lines } = readLines(await post(mesh().webUrl, "WatchRuns", { jobId }, bearer(token)));
  const statuses = () =>
    Object.fromEntries(
      lines.flatMap(({ runs }) => runs.map(({ agent, status }) => [agent, status.slice(11).toLowerCase()])),
    );
  return { lines, statuses };
}

const eventually = (read: () => unknown) => expect.poll(read, { timeout: 45_000 });

test("equal results fold, the odd ones come first, and each has its difference from the commonest", async () => {
  // web-2 writes the same bytes as the others, in other pieces.
  const script = `echo one; case $MUSTER_MEMBER_ID in
    db-1) echo 2;; db-2) echo broken >&2; exit 3;; web-2) sleep 0.3; echo two;; *) echo two;; esac`;
  const jobId = await finished(sh(mesh(), "*", script));
  expect(await call("FoldResults", { jobId })).toMatchObject({
    total: 3,
    groups: [
      { memberRanges: "db-2", result: { status: "RUN_STATUS_FAILED", exitCode: 3 }, stderr: "broken" },
      { memberRanges: "db-1", difference: ["@@ -1,2 +1,2 @@", " one", "-two", "+2"] },
    ],
    commonest: { count: 3, members: ["web-1", "web-2", "web-10"], memberRanges: "web-[1-2,10]", stdout: "one\ntwo" },
  });
  expect((await call("FoldResults", { jobId, skip: 1, pageSize: 1 })).groups).toMatchObject([{ memberRanges: "db-1" }]);
  const failed = await call("FoldResults", { jobId, statuses: ["RUN_STATUS_FAILED"] });
  expect(failed).toMatchObject({ total: 1, groups: [], commonest: { memberRanges: "db-2" } });
});

test("`job diff` prints the commonest result and each difference, and a member's text stays text", async () => {
  const script = String.raw`echo one; case $MUSTER_MEMBER_ID in
    db-1) printf '\033[2Jtwo\rweb-1: failed\n';; db-2) echo broken >&2; exit 3;; *) echo two;; esac`;
  const jobId = await finished(sh(mesh(), "*", script));
  const { code, stdout } = await mesh().muster("job", "diff", jobId.slice(0, 8));
  expect([code, ...stdout.trimEnd().split("\n")]).toEqual([
    0,
    ...["web-[1-2,10]: succeeded (the commonest)", "  one", "  two"],
    ...["db-2: failed, exit 3", "  @@ -1,2 +1,2 @@", "   one", "  -two", "  +broken"],
    ...["db-1: succeeded", "  @@ -1,2 +1,3 @@", "   one", "  -two", "  +\\x1b[2Jtwo", "  +web-1: failed"],
    expect.stringMatching(/^4 succeeded, 1 failed in /),
  ]);
  const asJson = await mesh().muster("job", "diff", jobId, "--json", "--skip", "1");
  expect(jsonLines(asJson.stdout)).toMatchObject([
    { status: "succeeded", count: 3, members: ["web-1", "web-2", "web-10"], difference: [] },
    { memberRanges: "db-1" },
  ]);
  expect(await mesh().muster("job", "diff", jobId, "--status", "lost")).toMatchObject({
    code: 0,
    stderr: "muster: there are no results to compare\n",
  });
});

test("`job diff` calls no result the commonest if no two are equal, and counts the members that have none", async () => {
  const gate = new Marker(mesh());
  const job = sh(mesh(), "web-*", `echo $MUSTER_MEMBER_ID; [ $MUSTER_MEMBER_ID != web-10 ] || { ${gate.wait}; }`);
  const jobId = await job.id;
  await eventually(async () => (await mesh().client.job(jobId)).counts).toMatchObject({ succeeded: 2, running: 1 });
  expect((await mesh().muster("job", "diff", jobId)).stdout.split("\n")).toEqual([
    ...["web-2: succeeded (no two are equal: the rest are compared with this)", "  web-2"],
    ...["web-1: succeeded", "  web-1"],
    `2 succeeded, 1 running (job ${jobId})`,
    "",
  ]);
  gate.open();
  await job.results();
});

test("the library reads a run in parts, and refuses a slice that makes no sense", async () => {
  const { views } = mesh().client;
  const jobId = await finished(sh(mesh(), "db-*", "seq 1000; echo $MUSTER_MEMBER_ID >&2; exit 4"));
  expect(await views.run(jobId, "db-1")).toMatchObject({
    result: { status: "failed", reason: "exit_code", exitCode: 4 },
    stdout: { lines: 1000 },
    stderr: { bytes: 5 },
  });
  expect(await views.lines(jobId, "db-1", { skip: 10, limit: 2 })).toEqual(["11", "12"]);
  expect(await views.lines(jobId, "db-1", { limit: 2 ** 32 })).toHaveLength(500);
  expect(await views.lines(jobId, "db-1", { skip: 2 ** 32 })).toEqual([]);
  expect(await views.lines(jobId, "db-2", { stderr: true })).toEqual(["db-2"]);
  expect(await views.search(jobId, "db-1", "100", { skip: 100 })).toEqual({ lines: [999], more: false });
  for (const options of [{ skip: -1 }, { skip: 0.5 }, { limit: 0 }, { statuses: [] }, { statuses: ["running"] }])
    await expect(views.fold(jobId, options)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

test("outputs that differ only far from their beginning are still told apart, and an answer stays small", async () => {
  const jobId = await finished(sh(mesh(), "web-*", "seq 200000; [ $MUSTER_MEMBER_ID != web-2 ] || echo more"));
  const folded = await call("FoldResults", { jobId });
  expect(folded).toMatchObject({ groups: [{ memberRanges: "web-2", shortened: true }], commonest: { count: 2 } });
  expect(JSON.stringify(folded).length).toBeLessThan(2000);
});

test("a module's results fold by their verdict, whatever else their values hold", async () => {
  const path = join(mesh().root, "stamp.sh");
  writeFileSync(path, `#!/bin/sh\n# WANT_JSON\necho '{"changed": true, "msg": "done", "pid": '$$'}'\n`);
  expect(await mesh().muster("module", "add", path)).toMatchObject({ code: 0 });
  const jobId = await finished(mesh().client.run("db-*", "stamp"));
  expect(await call("FoldResults", { jobId })).toMatchObject({
    total: 1,
    commonest: { count: 2, changed: true, value: "done" },
  });
  expect((await call("GetRun", { jobId, member: "db-1" })).result.value.pid).toBeGreaterThan(1);
  expect(await mesh().client.views.run(jobId, "db-1")).toMatchObject({ result: { value: { msg: "done" } } });
});

test("output is read by lines and searched, while it grows and after it has left Redis", async () => {
  const gate = new Marker(mesh());
  const job = sh(
    mesh(),
    "db-*",
    `seq 100000 | sed "s/^/$MUSTER_MEMBER_ID /"; printf half; ${gate.wait}; echo way; echo Err >&2`,
  );
  const run = { jobId: await job.id, member: "db-2" };
  await eventually(async () => (await call("ReadOutput", { ...run, skip: 99_999 })).lines).toEqual([
    "db-2 100000",
    "half",
  ]);
  gate.open();
  await job.results();

  async function check(): Promise<void> {
    expect(await call("GetRun", run)).toMatchObject({
      result: { exitCode: 0 },
      stdout: { lines: 100_001 },
      stderr: { bytes: 4 },
    });
    expect((await call("ReadOutput", { ...run, skip: 100_000 })).lines).toEqual(["halfway"]);
    expect((await call("ReadOutput", { ...run, skip: 54_320, pageSize: 2 })).lines).toEqual([
      "db-2 54321",
      "db-2 54322",
    ]);
    expect(await call("SearchOutput", { ...run, text: "DB-2 9999" })).toMatchObject({
      more: false,
      lines: { length: 11, 0: 9998 },
    });
    expect(await call("SearchOutput", { ...run, text: "db", skip: 5 })).toMatchObject({
      more: true,
      lines: { length: 1000, 0: 5 },
    });
    expect((await call("SearchOutput", { ...run, text: "err", stderr: true })).lines).toEqual([0]);
  }
  await check();
  await until(
    "the move",
    async () => (await mesh().redis.call("XLEN", `muster:{job-result}:job:${run.jobId}:events`)) === 0,
  );
  await mesh().services.get("all")?.stop();
  await mesh().startService("all");
  for (const id of mesh().agents.keys()) await mesh().untilOnline(id);
  await until("the mesh", async () => (await fetch(`${mesh().webUrl}/healthz`)).ok);
  await check();
});

test("WatchRuns gives every status and each change, with no output", async () => {
  const gate = new Marker(mesh());
  const job = sh(mesh(), "web-*", `seq 300000; ${gate.wait}`, { batch: 1, order: "natural" });
  const { lines, statuses } = await watchRuns(await job.id);
  await eventually(statuses).toEqual({ "web-1": "running", "web-2": "queued", "web-10": "queued" });
  await job.pause();
  await eventually(() => lines.at(-1).job.paused).toBe(true);
  gate.open();
  await eventually(statuses).toEqual({ "web-1": "succeeded", "web-2": "queued", "web-10": "queued" });

  // Nothing is written to the job's events when a run is sent.
  mesh().agents.get("web-2")?.signal("SIGSTOP");
  await job.resume();
  await eventually(() => statuses()["web-2"]).toBe("sent");
  mesh().agents.get("web-2")?.signal("SIGCONT");
  await eventually(() => lines.at(-1).job.state).toBe("JOB_STATE_SUCCEEDED");
  await eventually(() => Object.values(statuses())).toEqual(["succeeded", "succeeded", "succeeded"]);
  expect(JSON.stringify(lines)).not.toContain("299999");
});

test("a token with a scope gets only its own members, though others have read the job first", async () => {
  const token = await mesh().client.tokens.createApi({ name: "db", role: "viewer", scope: { target: "db-*" } });
  const jobId = await finished(sh(mesh(), "*", "echo secret of $MUSTER_MEMBER_ID | cut -d- -f1"));
  expect((await call("ReadOutput", { jobId, member: "web-1" })).lines).toEqual(["secret of web"]);

  const web = { jobId, member: "web-1" };
  const answers = [
    await call("FoldResults", { jobId }, token),
    await call("GetRun", web, token),
    await call("ReadOutput", web, token),
    await call("SearchOutput", { ...web, text: "secret" }, token),
  ];
  expect(answers).toMatchObject([
    { total: 1, commonest: { stdout: "secret of db" } },
    { stdout: { bytes: 0 } },
    { lines: [] },
    { lines: [] },
  ]);
  expect(JSON.stringify(answers)).not.toContain("web");
  await eventually((await watchRuns(jobId, token)).statuses).toEqual({ "db-1": "succeeded", "db-2": "succeeded" });

  const outside = await finished(sh(mesh(), "web-1", "true"));
  for (const rpc of ["WatchRuns", "FoldResults", "ListTasks"])
    expect((await call(rpc, { jobId: outside }, token)).status).toBe(404);
});

test("a sensitive job's output reaches its publisher alone, and does not show in how results fold", async () => {
  const other = await mesh().client.tokens.createApi({ name: "other", role: "admin" });
  const jobId = await finished(sh(mesh(), "db-*", "echo hush $MUSTER_MEMBER_ID", { sensitive: true }));
  const run = { jobId, member: "db-1" };
  expect([(await call("FoldResults", { jobId })).total, (await call("ReadOutput", run)).lines]).toEqual([
    2,
    ["hush db-1"],
  ]);
  expect(await call("FoldResults", { jobId }, other)).toMatchObject({ total: 1, commonest: { stdout: "" } });
  expect((await call("ReadOutput", run, other)).lines).toEqual([]);
  expect((await fetch(`${mesh().webUrl}/v1/output?job=${jobId}&member=db-1`, { headers: bearer(other) })).status).toBe(
    403,
  );
});

test("a play is a table of tasks by hosts, and a failure's message is for those who may read it", async () => {
  const { plays } = mesh().client;
  const jobId = await plays.begin(["web-1", "db-1"]);
  const task = (member, name, outcome, message?) => ({ member, name, action: "command", outcome, message });
  const tasks = [
    task("web-1", "step", "ok"),
    task("web-1", "web only", "ok"),
    task("web-1", "step", "changed"),
    task("db-1", "step", "failed", "the password is wrong"),
  ];
  await plays.report(jobId, { offset: 0, tasks, end: "finished" });
  const request = { jobId, members: ["db-1", "web-1"] };
  expect((await call("ListTasks", request)).tasks).toMatchObject([
    { name: "step", outcomes: ["TASK_OUTCOME_FAILED", "TASK_OUTCOME_OK"], counts: { ok: 1, failed: 1 } },
    { name: "web only" },
    { name: "step", outcomes: ["TASK_OUTCOME_UNSPECIFIED", "TASK_OUTCOME_CHANGED"] },
  ]);
  expect((await call("GetRun", { jobId, member: "db-1" })).tasks).toMatchObject([{ message: "the password is wrong" }]);

  expect(await mesh().client.views.tasks(jobId, request.members, { skip: 2 })).toEqual({
    tasks: [{ name: "step", action: "command", outcomes: { "web-1": "changed" }, counts: { changed: 1 } }],
    total: 3,
  });

  const token = await mesh().client.tokens.createApi({ name: "db-plays", role: "viewer", scope: { target: "db-*" } });
  expect((await call("ListTasks", request, token)).tasks).toEqual([
    {
      name: "step",
      action: "command",
      outcomes: ["TASK_OUTCOME_FAILED", "TASK_OUTCOME_UNSPECIFIED"],
      counts: { failed: 1 },
    },
  ]);
  expect((await call("GetRun", { jobId, member: "db-1" }, token)).tasks).toEqual([]);
});

test("functions are described by their own parameters, and listed within a scope", async () => {
  const { function: write } = await call("GetFunction", { name: "file.write" });
  expect(write.parameters.slice(0, 3)).toMatchObject([
    { name: "path", required: true, positional: true },
    { name: "content", required: false },
    { name: "base64", type: "boolean", positional: false },
  ]);
  const token = await mesh().client.tokens.createApi({
    name: "tests",
    role: "operator",
    scope: { functions: ["test.*"] },
  });
  const { functions } = await call("ListFunctions", {}, token);
  expect(functions.map(({ name }) => name)).toEqual(["test.ping", "test.echo", "test.sleep"]);
  expect((await call("GetFunction", { name: "no.such" })).status).toBe(404);
});

test("`muster function` lists and explains functions, and publishes no job", async () => {
  const before = await mesh().client.jobs({ limit: 1 });
  const listed = await mesh().muster("function", "list", "test.", "--json");
  expect(jsonLines(listed.stdout).map(({ name }) => name)).toEqual(["test.echo", "test.ping", "test.sleep"]);
  expect((await mesh().muster("function", "show", "file.write")).stdout).toMatch(
    /^file\.write\n.*\n {2}path \(text, required, by name or position\)\n {6}\w/s,
  );
  expect(await mesh().muster("function", "show", "no.such")).toMatchObject({
    code: 2,
    stderr: 'muster: there is no function "no.such"\n',
  });
  expect((await mesh().client.jobs({ limit: 1 })).jobs).toEqual(before.jobs);
});
