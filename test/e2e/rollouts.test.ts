import { expect, test } from "vitest";
import { Marker, sh, sharedMesh, statuses, untilRun } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";

const ids = ["w1", "w10", "w2", "w3", "w4"];
const mesh = sharedMesh({ agents: [...ids, "gone"], serve: ["--grace", "1s"] });

const failOn = (...members: string[]) => `case $MUSTER_MEMBER_ID in ${members.join("|")}) exit 1;; esac`;
const outcomes = (stdout: string) =>
  Object.fromEntries(jsonLines(stdout).map(({ agent, status, reason }) => [agent, reason ?? status]));

/** The members whose runs have been released, once those are as many as expected. */
async function released(id: string, count: number): Promise<string[]> {
  return until(`${count} runs to be released`, async () => {
    const runs = (await mesh().client.runs(id)).filter(({ status }) => status !== "queued");
    return runs.length >= count && runs.map(({ agent }) => agent).sort();
  });
}

test("canaries and stages take turns, through a pause and a restart of every service", async () => {
  const gates = Object.fromEntries(ids.map((id) => [id, new Marker(mesh())]));
  const script = `case $MUSTER_MEMBER_ID in ${ids.map((id) => `${id}) ${gates[id].wait};;`).join(" ")} esac`;
  const options = ["--canary", "w3", "--batch", "1,40%", "--order", "natural", "--async"];
  const id = (await mesh().muster("sh", "w*", ...options, script)).stdout.trim();
  const finish = async (member: string) => {
    gates[member].open();
    await untilRun(mesh(), id, member, "succeeded");
  };
  expect(await released(id, 1)).toEqual(["w3"]);
  await finish("w3");
  expect(await released(id, 2)).toEqual(["w1", "w3"]);

  const watcher = mesh().spawn("job", "watch", id);
  await watcher.prints(/w3: succeeded/);
  expect((await mesh().muster("job", "pause", id.slice(0, 8))).stdout).toContain("; paused");
  await watcher.prints(/the rollout is paused/);
  await finish("w1");
  await mesh().services.get("all").stop("SIGKILL");
  await mesh().startService("all");
  await until("every member to be back", async () =>
    (await mesh().client.run("*", "test.ping").results()).every(({ status }) => status === "succeeded"),
  );
  expect([await released(id, 2), await mesh().client.job(id)]).toMatchObject([["w1", "w3"], { paused: true }]);

  expect((await mesh().muster("job", "resume", id)).code).toBe(0);
  expect(await released(id, 4)).toEqual(["w1", "w2", "w3", "w4"]);
  await finish("w2");
  expect(await released(id, 4), "a stage is no sliding window").not.toContain("w10");
  gates.w10.open();
  await finish("w4");
  expect(await watcher.finished).toMatchObject({ code: 0, stderr: expect.stringContaining("the rollout goes on") });

  const audit = jsonLines((await mesh().muster("audit", "--job", id, "--json")).stdout);
  expect(audit.map(({ action, details }) => [action, details.job])).toEqual(
    ["ResumeJob", "PauseJob", "Run"].map((action) => [action, id]),
  );
});

test("a canary that fails stops the rollout, however many failures it allows, and a retry begins with it", async () => {
  const [log, mended] = [new Marker(mesh()), new Marker(mesh())];
  const script = `${log.add()}; [ -e ${mended.path} ] || ${failOn("w2")}`;
  const options = ["--canary", "L@w2,w3", "--batch", "1", "--max-failures", "100%", "--json"];
  const { code, stdout } = await mesh().muster("sh", "w[1-3]", ...options, script);
  expect([code, outcomes(stdout)]).toEqual([1, { w1: "rollout_stopped", w2: "exit_code", w3: "rollout_stopped" }]);
  const { job } = jsonLines(stdout)[0];
  expect(await mesh().client.job(job)).toMatchObject({ stopped: "canary_failed" });
  mended.open();
  expect((await mesh().muster("job", "retry", job)).code).toBe(0);
  expect(log.lines).toEqual(["w2", "w2", "w3", "w1"]);
});

test("a canary that is away stops the rollout, and any other member that is away uses up no stage", async () => {
  await mesh().agents.get("gone").stop();
  await mesh().untilOnline("gone", false);
  const stopped = await statuses(sh(mesh(), "L@gone,w1", "true", { canary: "gone" }));
  expect(stopped).toEqual({ gone: "unreachable", w1: "skipped" });
  const staged = await statuses(sh(mesh(), "L@gone,w1,w2", "false", { batch: [1, 2] }));
  expect(staged).toEqual({ gone: "unreachable", w1: "failed", w2: "skipped" });
});

test("a retry is refused if it would leave out a canary that did not succeed", async () => {
  const [log, gate] = [new Marker(mesh()), new Marker(mesh())];
  await mesh().startAgent("gone");
  await mesh().untilOnline("gone");
  const job = sh(mesh(), "L@gone,w1", `${log.add()}; ${gate.wait}`, { canary: "gone" });
  const id = await job.id;
  await until("the canary to start", () => log.lines.length > 0);
  await mesh().agents.get("gone").stop("SIGKILL");
  expect(await statuses(job)).toEqual({ gone: "lost", w1: "skipped" });
  gate.open();
  const refusal = (why: string) => ({ stderr: expect.stringContaining(`without its canary gone: ${why}`) });
  expect(await mesh().muster("job", "retry", id)).toMatchObject(refusal("its run is lost"));
  expect(await statuses(mesh().client.retry(id, { includeLost: true }))).toEqual({
    gone: "unreachable",
    w1: "skipped",
  });
  expect(log.lines).toEqual(["gone"]);
});

test("a share of failures counts all the members, and is rounded down", async () => {
  const job = sh(mesh(), "w*", failOn("w1", "w2"), { batch: 1, maxFailures: "39%" });
  expect(await statuses(job)).toEqual({ w1: "failed", w10: "succeeded", w2: "failed", w3: "skipped", w4: "skipped" });
});

test.each([{ batch: [1, 1] }, { batch: 1 }, { canary: "w1" }])(
  "%j waits between turns, and not after the last",
  async (options) => {
    const [first, second] = await sh(mesh(), "L@w1,w2", "true", { ...options, batchWaitMs: 500 }).results();
    expect(Date.parse(second.startedAt) - Date.parse(first.startedAt)).toBeGreaterThanOrEqual(500);
    expect(await statuses(sh(mesh(), "w1", "true", { ...options, batchWaitMs: 3_600_000 }))).toEqual({
      w1: "succeeded",
    });
  },
);

test("a dry run lists the members in their turns", async () => {
  const { stdout } = await mesh().muster(
    "sh",
    "w*",
    "--canary",
    "w4",
    "--batch",
    "2",
    "--order",
    "natural",
    "--dry-run",
    "true",
  );
  expect(stdout).toBe("w4 (canary)\nw1\nw2\nw3\nw10\n");
  const draw = async () =>
    (await mesh().client.dryRun("w*", "test.ping", { batch: 1, order: "random" })).members.map(({ id }) => id);
  const orders = await Promise.all(Array.from({ length: 10 }, draw));
  expect(new Set(orders.map(String)).size).toBeGreaterThan(1);
  expect(orders.map((order) => order.toSorted())).toEqual(orders.map(() => ids));
});

test("a paused window can be cancelled, and a job that is no rollout cannot be paused", async () => {
  const gate = new Marker(mesh());
  const [window, plain] = [sh(mesh(), "L@w1,w2", gate.wait, { batch: 1 }), sh(mesh(), "w3", gate.wait)];
  await expect(plain.pause()).rejects.toMatchObject({
    code: "FAILED_PRECONDITION",
    message: expect.stringContaining("not a rollout"),
  });
  await window.pause();
  gate.open();
  await untilRun(mesh(), await window.id, "w1", "succeeded");
  expect(await mesh().client.spec(await window.id)).toMatchObject({ batch: 1 });
  await window.cancel();
  expect(await statuses(window)).toEqual({ w1: "succeeded", w2: "skipped" });
  await expect(window.resume()).rejects.toMatchObject({ code: "FAILED_PRECONDITION" });
});

test("--from-job takes those of the target's members that ended so", async () => {
  const earlier = sh(mesh(), "w[1-3]", failOn("w1", "w2"));
  await earlier.results();
  const id = await earlier.id;
  const chosen = async (target: string, from: string) =>
    Object.keys(outcomes((await mesh().muster("sh", target, "--from-job", from, "--json", "true")).stdout)).sort();
  expect(await chosen("not w1", `${id.slice(0, 10)}:failed,lost`)).toEqual(["w2"]);
  expect(await chosen("*", id)).toEqual(["w1", "w2", "w3"]);
  expect(await mesh().muster("sh", "*", "--from-job", `${id}:lost`, "true")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("none of the target's members ended as lost"),
  });
});

test("a repeated request finds its job, though its canary is no longer one", async () => {
  await mesh().client.label("w1", { canary: "yes" });
  const publish = (options = {}) =>
    sh(mesh(), "w*", "true", { canary: "I@canary:yes", requestId: "again", ...options }).id;
  const id = await publish();
  await mesh().client.label("w1", { canary: "no" });
  expect(await publish()).toBe(id);
  await expect(publish({ canary: "w2" })).rejects.toMatchObject({ reason: "request_id_reused" });
});

test.each([
  [["--batch", "1,0"], /--batch/],
  [["--batch", "1,,2"], /--batch/],
  [["--batch", "1,101%"], /--batch/],
  [["--batch", "1", "--max-failures", "110%"], /--max-failures/],
  [["--batch", "1", "--order", "backwards"], /--order/],
  [["--batch-wait", "1s"], /a wait between batches needs a batch size/],
  [["--canary", "w1", "--max-failures", "1"], /a limit on failures needs a batch size/],
  [["--canary", ""], /the canary target is empty/],
  [["--canary", "gone"], /the canary target "gone" matches none of the job's members/],
  [["--from-job", "abc:faild"], /--from-job.*"faild"/],
  [["--from-job", "0".repeat(20)], /there is no job 0+/],
])("%j is refused by name, and nothing runs", async (options, message) => {
  const log = new Marker(mesh());
  const { code, stderr } = await mesh().muster("sh", "w*", ...options, log.add());
  expect([code, stderr, log.lines]).toEqual([2, expect.stringMatching(message), []]);
});
