import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { identify, signalProcess } from "../../packages/agent/src/supervisor/process-table.ts";
import { Marker, only, sh, sharedMesh, untilRun } from "../support/fixtures.ts";
import { jsonLines, musterPath, startMuster } from "../support/muster.ts";
import { isRunning, Process, until } from "../support/process.ts";

const mesh = sharedMesh({ agents: [] });

/** Starts an agent, and on it a command that waits. */
async function midRun(id: string, options = {}) {
  const agent = await mesh().startAgent(id);
  const [log, gate] = [new Marker(mesh()), new Marker(mesh())];
  const job = sh(
    mesh(),
    id,
    `echo before; ${log.add("$$ $PPID")}; ${gate.wait}; echo after; echo oops >&2; exit 5`,
    options,
  );
  const [shell = 0, supervisor = 0] = (await log.untilLines())[0]?.split(" ").map(Number) ?? [];
  await untilRun(mesh(), await job.id, id, "running");
  const dir = join(mesh().agentDir(id), "journal/runs", await job.id);
  const edit = (name: string, change: object) =>
    writeFileSync(join(dir, name), JSON.stringify({ ...JSON.parse(readFileSync(join(dir, name), "utf8")), ...change }));
  /** Ends a process of this run. */
  const kill = async (pid: number) => {
    expect(pid).toBeGreaterThan(1);
    process.kill(pid, "SIGKILL");
    await until("it to go", () => !isRunning(pid));
  };
  return { agent, log, gate, job, shell, supervisor, dir, edit, kill };
}

const whole = { status: "failed", exitCode: 5, stdout: "before\nafter\n", stderr: "oops\n" };

test.each(["SIGKILL", "SIGTERM"] as const)(
  "a run outlives %s of its agent, and the next agent reports all of it",
  async (signal) => {
    const { agent, log, gate, job, dir } = await midRun(signal);
    await agent.stop(signal);
    await mesh().startAgent(signal);
    gate.open();
    expect([await only(job), log.lines.length]).toMatchObject([whole, 1]);
    await until("its folder to go", () => !existsSync(dir));
  },
);

test("delivers a result that finished while no agent was running", async () => {
  const { agent, log, gate, job, supervisor } = await midRun("finished");
  await agent.stop("SIGKILL");
  gate.open();
  await until("the supervisor to finish", () => !isRunning(supervisor));
  await mesh().startAgent("finished");
  expect([await only(job), log.lines.length]).toMatchObject([whole, 1]);
});

test("a job that restarts its own agent runs once, and gives its whole output and exit code", async () => {
  const agent = await mesh().startAgent("restarter");
  const log = new Marker(mesh());
  const start = `setsid ${process.execPath} ${musterPath} agent --dir ${mesh().agentDir("restarter")} >/dev/null 2>&1 & ${log.add("$!")}`;
  const result = await only(
    sh(
      mesh(),
      "restarter",
      `echo stopping; kill ${agent.pid}; while kill -0 ${agent.pid} 2>/dev/null; do sleep 0.05; done; ${start}; echo started; exit 4`,
    ),
  );
  const [successor] = log.lines.map(Number);
  onTestFinished(() => void (successor > 1 && process.kill(successor)));
  expect([result, log.lines.length]).toMatchObject([
    { status: "failed", exitCode: 4, stdout: "stopping\nstarted\n" },
    1,
  ]);
});

test("a timeout is enforced while no agent is running", async () => {
  const { agent, job, shell } = await midRun("timed", { timeoutMs: 4000 });
  await agent.stop("SIGKILL");
  await until("the timeout", () => !isRunning(shell));
  await mesh().startAgent("timed");
  expect(await only(job)).toMatchObject({ status: "timed_out", stdout: "before\n" });
});

test("a cancellation made while the agent was away reaches the run that it left", async () => {
  const { agent, job, shell } = await midRun("cancelled");
  await agent.stop("SIGKILL");
  await job.cancel();
  await mesh().startAgent("cancelled");
  expect([(await only(job)).status, isRunning(shell)]).toEqual(["cancelled", false]);
});

test("after a reboot the run has failed, as interrupted, and does not start again", async () => {
  const { agent, log, job, shell, supervisor, edit, kill } = await midRun("rebooted");
  await agent.stop("SIGKILL");
  await kill(supervisor);
  await kill(shell);
  edit("run.json", { bootId: "an-earlier-boot" });
  await mesh().startAgent("rebooted");
  const expected = {
    status: "failed",
    reason: "interrupted",
    stdout: "before\n",
    error: "interrupted: the machine restarted during the run",
  };
  expect([await only(job), log.lines.length]).toMatchObject([expected, 1]);
});

test("a command that a shutdown in good order ended is interrupted too", async () => {
  const { agent, job, shell, supervisor, edit } = await midRun("shut-down");
  await agent.stop("SIGTERM");
  signalProcess(identify(shell), "SIGTERM");
  await until("the supervisor to record the exit, and end", () => !isRunning(supervisor));
  edit("run.json", { bootId: "an-earlier-boot" });
  await mesh().startAgent("shut-down");
  expect(await only(job)).toMatchObject({ status: "failed", reason: "interrupted", exitCode: 143, stdout: "before\n" });
});

test("a recycled pid is never signalled", async () => {
  const { agent, job, shell, supervisor, edit, kill } = await midRun("recycled");
  await agent.stop("SIGKILL");
  await kill(supervisor);
  await kill(shell);
  const bystander = new Process("sleep", ["60"], { detached: true });
  onTestFinished(async () => void (await bystander.stop()));
  edit("process.json", {
    supervisor: { pid: bystander.pid, startTicks: 1 },
    process: { pid: bystander.pid, startTicks: 1 },
  });
  await job.cancel();
  await mesh().startAgent("recycled");
  expect([(await only(job)).status, isRunning(bystander.pid)]).toEqual(["failed", true]);
});

test("a command whose supervisor is killed is stopped, and the next one runs", async () => {
  const { job, shell, supervisor, kill } = await midRun("unsupervised");
  await kill(supervisor);
  expect([await only(job), isRunning(shell)]).toMatchObject([{ status: "failed", reason: "interrupted" }, false]);
  expect((await only(sh(mesh(), "unsupervised", "echo ok"))).stdout).toBe("ok\n");
});

test("a run is lost, and not sent again, if its agent returns without its journal", async () => {
  const { agent, log, gate, job } = await midRun("amnesiac");
  await agent.stop("SIGKILL");
  rmSync(join(mesh().agentDir("amnesiac"), "journal"), { recursive: true });
  await mesh().startAgent("amnesiac");
  expect([(await only(job)).status, log.lines.length]).toEqual(["lost", 1]);
  gate.open();
});

test("a second process with the same folder is refused, and so is a folder of a newer format", async () => {
  const first = await mesh().startAgent("twice");
  const dir = mesh().agentDir("twice");
  expect(await startMuster(["agent", "--dir", dir]).finished).toMatchObject({
    code: 3,
    stderr: `muster: another agent is using the folder ${dir}\n`,
  });
  expect((await only(mesh().client.run("twice", "test.ping"))).value).toBe(true);

  await first.stop();
  writeFileSync(join(dir, "agent.json"), '{"format": 2}');
  expect((await startMuster(["agent", "--dir", dir]).finished).stderr).toContain('has format "2"');
  expect(readdirSync(dir)).toContain("key.pem");
});

test("a clone is reported, and does not take turns with the original", async () => {
  const original = await mesh().startAgent("dolly");
  cpSync(mesh().agentDir("dolly"), mesh().agentDir("copy"), { recursive: true });
  const clone = startMuster(["agent", "--dir", mesh().agentDir("copy")]);
  onTestFinished(async () => void (await clone.stop()));
  await clone.prints(/is this machine a clone/);
  expect(jsonLines((await mesh().muster("agents", "dolly", "--json")).stdout)).toMatchObject([
    { online: true, cloneAddress: expect.any(String) },
  ]);
  expect((await mesh().muster("agents", "dolly")).stderr).toContain("dolly seems to have a clone");

  // Not even when both must connect again.
  await mesh().services.get("all")?.stop("SIGKILL");
  await mesh().startService("all");
  const log = new Marker(mesh());
  for (let i = 0; i < 3; i++) await only(sh(mesh(), "dolly", log.add()));
  expect([
    log.lines.length,
    original.stderr.match(/"msg":"connected"/g)?.length,
    clone.stderr.includes('"connected"'),
  ]).toEqual([3, 2, false]);
});
