import { describe, expect, test } from "vitest";
import { Marker, only, sh, sharedMesh, statuses, untilRun } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { isRunning } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["w1", "w2", "w3", "w4"], serve: ["--grace", "1s"] });

async function stopAgent(id: string): Promise<void> {
  await mesh().agents.get(id)?.stop();
  await mesh().untilOnline(id, false);
}

describe("cancelling", () => {
  test("sends TERM, then KILL, and reports once every process is gone", async () => {
    const pids = new Marker(mesh());
    const job = sh(
      mesh(),
      "w1",
      `(trap '' TERM; exec setsid sleep 60) & trap 'echo tidied; exit' TERM; ${pids.add("$!")}; wait`,
    );
    const [stubborn] = await pids.untilLines();
    const { code, stdout } = await mesh().muster("job", "cancel", await job.id, "--json");
    expect(isRunning(Number(stubborn))).toBe(false);
    expect([code, jsonLines(stdout)]).toMatchObject([0, [{ status: "cancelled", stdout: "tidied\n" }]]);
  });

  test("is what Ctrl-C does, and skips what has not started", async () => {
    const log = new Marker(mesh());
    const client = mesh().spawn("sh", "w[12]", "--batch", "1", "--json", `${log.add()}; sleep 60`);
    await log.untilLines();
    const { code, stdout } = await client.stop("SIGINT");
    expect(code).toBe(1);
    expect(
      jsonLines(stdout)
        .map(({ agent, status }) => `${agent} ${status}`)
        .sort(),
    ).toEqual(["w1 cancelled", "w2 skipped"]);
    expect(log.lines).toEqual(["w1"]);
  });

  test("is not what Ctrl-C does to a watcher", async () => {
    const gate = new Marker(mesh());
    const job = sh(mesh(), "w1", `echo up; ${gate.wait}`);
    const watcher = mesh().spawn("job", "watch", await job.id, "--follow");
    await watcher.prints(/up/);
    await watcher.stop("SIGINT");
    gate.open();
    expect(await statuses(job)).toEqual({ w1: "succeeded" });
  });

  test("skips a run that is still in its splay", async () => {
    const log = new Marker(mesh());
    const job = sh(mesh(), "w1", log.add(), { splayMs: 24 * 86_400_000 });
    await job.cancel();
    expect([await statuses(job), log.lines]).toEqual([{ w1: "skipped" }, []]);
  });
});

describe("a rollout", () => {
  test("is a sliding window, which goes on after its client dies", async () => {
    const [log, slow, others] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
    const script = `${log.add()}; if [ $MUSTER_MEMBER_ID = w1 ]; then ${slow.wait}; else ${others.wait}; fi`;
    const client = mesh().spawn("sh", "w*", "--batch", "30%", script);
    await log.untilLines(2);
    await client.stop("SIGKILL");
    const [job] = (await mesh().client.jobs({ limit: 1 })).jobs;
    expect([log.lines.sort(), job?.counts.waiting]).toEqual([["w1", "w2"], expect.toSatisfy((n) => n >= 2)]);

    others.open();
    expect((await log.untilLines(4)).slice(2)).toEqual(["w3", "w4"]);
    slow.open();
    expect((await mesh().muster("job", "watch", job?.id ?? "")).code).toBe(0);
  });

  test("stops for good once more than the allowed number have failed", async () => {
    const log = new Marker(mesh());
    const { code, stdout } = await mesh().muster(
      "sh",
      "w*",
      "--batch",
      "1",
      "--max-failures",
      "1",
      `${log.add()}; [ $MUSTER_MEMBER_ID = w2 ]`,
    );
    expect([code, log.lines]).toEqual([1, ["w1", "w2", "w3"]]);
    expect(stdout).toMatch(/1 succeeded, 2 failed, 1 skipped in .*; stopped after too many failures/);
  });

  test("is not held up, or stopped, by a member that was already away", async () => {
    await stopAgent("w2");
    const { code, stdout } = await mesh().muster("sh", "w[123]", "--batch", "1", "--json", "true");
    expect(code).toBe(1);
    expect(
      jsonLines(stdout)
        .map(({ agent, status }) => `${agent} ${status}`)
        .sort(),
    ).toEqual(["w1 succeeded", "w2 unreachable", "w3 succeeded"]);
    await mesh().startAgent("w2");
  });

  test("stops at the first machine that its change cuts off", async () => {
    const [log, gate] = [new Marker(mesh()), new Marker(mesh())];
    const job = sh(mesh(), "w[123]", `${log.add()}; kill -9 ${mesh().agents.get("w1")?.pid}; ${gate.wait}`, {
      batch: 1,
    });
    expect(await statuses(job)).toEqual({ w1: "lost", w2: "skipped", w3: "skipped" });

    gate.open();
    await mesh().startAgent("w1");
    await untilRun(mesh(), await job.id, "w1", "succeeded");
    expect([await statuses(job), log.lines]).toEqual([{ w1: "succeeded", w2: "skipped", w3: "skipped" }, ["w1"]]);
  });
});

describe("a member that is away", () => {
  test("is unreachable and never runs the job, unless the job waits for it", async () => {
    const [never, late, waited] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
    await stopAgent("w4");
    const waiting = mesh().spawn("sh", "w[34]", "--wait-online", "1h", "--batch", "1", waited.add());
    expect(await statuses(sh(mesh(), "w4", never.add()))).toEqual({ w4: "unreachable" });
    expect(await statuses(sh(mesh(), "w4", late.add(), { waitOnlineMs: 1500 }))).toEqual({ w4: "unreachable" });
    await waiting.prints(/w3: succeeded/);

    await mesh().startAgent("w4");
    expect((await waiting.finished).code).toBe(0);
    expect([never.lines, late.lines, waited.lines]).toEqual([[], [], ["w3", "w4"]]);
  });
});

test("a retry is for the members that did not succeed, and for the lost only when asked", async () => {
  const [log, fixed] = [new Marker(mesh()), new Marker(mesh())];
  const gate = new Marker(mesh());
  const job = sh(
    mesh(),
    "w[123]",
    `${log.add()}; case $MUSTER_MEMBER_ID in w2) test -e ${fixed.path};; w3) ${gate.wait};; esac`,
  );
  const id = await job.id;
  await untilRun(mesh(), id, "w3", "running");
  expect((await mesh().muster("job", "retry", id)).stderr).toContain("still running");
  await stopAgent("w3");
  expect(await statuses(job)).toEqual({ w1: "succeeded", w2: "failed", w3: "lost" });

  fixed.open();
  const { code, stdout } = await mesh().muster("job", "retry", id, "--json");
  expect([code, jsonLines(stdout)]).toMatchObject([0, [{ agent: "w2", job: expect.not.stringContaining(id) }]]);
  expect(await statuses(mesh().client.retry(id, { includeLost: true }))).toEqual({
    w2: "succeeded",
    w3: "unreachable",
  });
  expect(await mesh().muster("job", "retry", jsonLines(stdout)[0].job)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no member left"),
  });
  expect(log.lines.sort()).toEqual(["w1", "w2", "w2", "w2", "w3"]);
  gate.open();
});

describe("an agent's own rules", () => {
  test("cap its runs, in order, and a timeout counts from the start", async () => {
    await mesh().startAgent("narrow", "--max-runs", "1");
    const [log, gate] = [new Marker(mesh()), new Marker(mesh())];
    const first = sh(mesh(), "narrow", `${log.add("1")}; ${gate.wait}; sleep 2.5; ${log.add("1 done")}`);
    await log.untilLines();
    const later = [];
    for (const n of ["2", "3", "4"]) {
      later.push(sh(mesh(), "narrow", log.add(n), { timeoutMs: 2000 }));
      await later.at(-1)?.id;
    }
    expect((await only(mesh().client.run("narrow", "job.running"))).value).toMatchObject([{ job: await first.id }]);
    await later[1]?.cancel();
    await later[1]?.results();
    gate.open();
    expect((await Promise.all(later.map(only))).map(({ status }) => status)).toEqual([
      "succeeded",
      "skipped",
      "succeeded",
    ]);
    expect(log.lines).toEqual(["1", "1 done", "2", "4"]);
  });

  test("list the functions and variables that it allows", async () => {
    await mesh().startAgent("strict", "--allow", "test.*,file.stat", "--allow-env", "LC_*");
    const log = new Marker(mesh());
    const sleep = (env) => only(mesh().client.run("strict", "test.sleep", { args: ["0"], env }));
    expect(await only(sh(mesh(), "strict", log.add()))).toMatchObject({
      status: "failed",
      error: "cmd.run is not on this agent's allow-list",
    });
    expect((await sleep({ LD_PRELOAD: "/tmp/x.so" })).error).toContain('"LD_PRELOAD" is not on');
    expect([(await sleep({ LC_ALL: "C" })).status, log.lines]).toEqual(["succeeded", []]);
  });
});
